// Whatever is missing from a healthy server's stream, the report must not say that anything is wrong.
#include <gmock/gmock.h>

#include "report/aggregate/aggregate.h"
#include "unit/report/healthy_servers.h"

namespace rpcscope::scenario {
namespace {

struct KeptCalls : report::Aggregate {
    std::vector<Call> calls;

    void on_call(const Call& call) override {
        calls.push_back(call);
        Aggregate::on_call(call);
    }
};

template <typename Server>
class Gaps : public testing::Test {
  protected:
    static constexpr unsigned seeds = 150;

    static report::Report judge(const Server& server) {
        KeptCalls results;
        Correlator correlator(results);
        server.play(correlator, server.end());
        const report::Report report = results.build(correlator.finish());
        for (const report::Finding& finding : report.findings) ADD_FAILURE() << finding.summary;
        EXPECT_EQ(report.resends.duplicate_calls + report.resends.duplicate_replies, 0U);
        EXPECT_EQ(report.resends.transport, report::TransportCounts{});
        for (const Call& call : results.calls) {
            EXPECT_EQ(call.outcome, Outcome::answered);
            const auto real = std::prev(server.truth.upper_bound(call.start));
            EXPECT_EQ(call.start + call.total(), real->second) << "it is not the call that began there";
            EXPECT_EQ(call.phases[Phase::retransmit], 0ms);
        }
        return report;
    }
};

using HealthyServers = testing::Types<HealthyNfsServer, HealthyRxServer>;
TYPED_TEST_SUITE(Gaps, HealthyServers, );

TYPED_TEST(Gaps, AWholeStreamHasEveryCallAndNoEstimate) {
    const TypeParam server(1);
    const report::Report report = this->judge(server);
    EXPECT_EQ(report.totals.answered, server.truth.size());
    EXPECT_FALSE(report.estimate);
}

TYPED_TEST(Gaps, LostEventsInventNothing) {
    for (unsigned seed = 0; seed < this->seeds && !this->HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        TypeParam server(seed);
        server.drop_one_event_in(4 + seed % 60);
        EXPECT_GT(this->judge(server).totals.answered, 0U);
    }
}

TYPED_TEST(Gaps, DroppedWindowsInventNothingAndAreOwnedUpTo) {
    std::uint64_t answered = 0;
    for (unsigned seed = 0; seed < this->seeds && !this->HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        TypeParam server(seed);
        if (seed % 3 == 0) server.drop_one_event_in(50);
        const std::chrono::duration<double> untraced = server.drop_windows();
        const report::Report report = this->judge(server);
        ASSERT_TRUE(report.estimate);
        EXPECT_NEAR(report.estimate->coverage, 1 - untraced / report.duration, 1e-9);
        answered += report.totals.answered;
    }
    EXPECT_GT(answered, 10 * this->seeds);
}

class Windows : public testing::Test, public Scenario {
  protected:
    void gap(Duration from, Duration to, std::uint64_t calls = 0) {
        events.emplace_back(WindowChanged{at(from), false});
        events.emplace_back(Missed{at(to), Miss::untraced_calls, calls});
        events.emplace_back(WindowChanged{at(to), true});
    }

    void found_blocked(Duration time, Duration watched_for, WaitKind kind = WaitKind::file_system) {
        events.emplace_back(ThreadBlocked{.time = at(time),
                                          .pid = pid,
                                          .tid = ann,
                                          .kind = kind,
                                          .place = kind == WaitKind::condition ? idle_place : work_place,
                                          .watched_for = watched_for});
    }

    void found_moved_on(Duration time) {
        events.emplace_back(ThreadResumed{.time = at(time),
                                          .pid = pid,
                                          .tid = ann,
                                          .woken_at = at(time - 100ms),
                                          .switch_missed = true,
                                          .is_watched = true});
    }

    [[nodiscard]] report::Report report_at(Duration end, const report::Filters& filters = {}) const {
        report::Aggregate aggregate(filters);
        Correlator correlator(aggregate);
        play(correlator, end);
        return aggregate.build(correlator.finish());
    }

    [[nodiscard]] std::optional<Time> stall_at(Duration end) const {
        Results results;
        Correlator correlator(results);
        play(correlator, end);
        return correlator.latest_stall();
    }
};

TEST_F(Windows, TheEstimateHasTheCallsOfTheGapAndThoseThatItCutInTheFiltersShare) {
    for (const std::uint32_t xid : {1U, 2U, 3U, 4U}) {
        const Flow flow = tcp(xid, 900, xid == 1 ? 8 : 7);
        read_call({.xid = xid, .flow = flow, .time = xid * 1ms});
        send_reply({.xid = xid, .flow = flow, .time = xid * 1ms + 1us});
    }
    read_call({.xid = 5, .time = 9ms});
    gap(10ms, 1010ms, 95);

    const report::Report all = report_at(3s);
    EXPECT_EQ(all.totals.calls, 4U);
    EXPECT_EQ(all.estimate->calls, 100U);
    EXPECT_DOUBLE_EQ(all.estimate->coverage, 0.75);
    EXPECT_DOUBLE_EQ(all.calls_per_second(all.totals.calls), 25);
    EXPECT_EQ(report_at(3s, {.peers = {*report::Network::parse("192.0.2.8")}}).estimate->calls, 25U);
}

TEST_F(Windows, ACallThatComesAfterItsReplyIsNotContinuedByTheNextUseOfItsXid) {
    send_reply({.tid = bob, .flow = tcp(1, 900), .time = 2ms});
    read_call({.flow = tcp(1, 900), .time = 1ms});
    close(3ms, tcp(1, 900));
    read_call({.tid = bob, .flow = tcp(2, 901), .time = 5s});
    send_reply({.tid = bob, .flow = tcp(2, 901), .time = 5001ms});

    KeptCalls results;
    Correlator correlator(results);
    correlator.on_event(TraceStarted{.time = at(0ms)});
    for (const Event& event : events) correlator.on_event(event);
    const report::Report report = results.build(correlator.finish());
    ASSERT_EQ(results.calls.size(), 1U);
    EXPECT_EQ(results.calls[0].total(), 1ms);
    EXPECT_EQ(report.quality.missed[Miss::uncertain_calls], 1U);
    EXPECT_THAT(report.findings, testing::IsEmpty());
}

TEST_F(Windows, ACallThatWaitedThroughTheEndOfAGapIsTimedFromThere) {
    gap(0ms, 1s);
    read_call({.arrived = 1ms, .time = 1002ms});
    send_reply({.time = 1003ms});
    EXPECT_EQ(run(2s).call().total(), 3ms);
}

TEST_F(Windows, AWaitThatTheWatchFindsIsAStallForAsLongAsItIsSeen) {
    warm_up(ann);
    gap(0ms, 5s);
    found_blocked(1100ms, 100ms);
    EXPECT_EQ(stall_at(1500ms), at(1s));
    found_moved_on(2100ms);
    EXPECT_EQ(stall_at(2500ms), std::nullopt);

    const report::Report report = report_at(6s);
    ASSERT_FALSE(report.findings.empty());
    EXPECT_EQ(report.findings[0].id, "slow_storage");
    EXPECT_EQ(report.findings[0].time, 1s);
}

TEST_F(Windows, AWatchedWaitOutlastsFurtherGapsAndIsCountedOnce) {
    warm_up(ann);
    read_call({.time = 0ms});
    block({.kind = WaitKind::file_system, .from = 1ms});
    found_blocked(300ms, 100ms);
    gap(1s, 2s);
    gap(3s, 4s);

    const report::Report report = report_at(5s);
    ASSERT_FALSE(report.findings.empty());
    EXPECT_EQ(report.findings[0].id, "slow_storage");
    EXPECT_EQ(report.findings[0].time, 5s - 1ms);
    EXPECT_EQ(report.totals.open, 0U);
}

TEST_F(Windows, AStallIsNotForgottenWhenAGapCutsItOff) {
    warm_up(ann);
    read_call({.time = 0ms});
    block({.kind = WaitKind::file_system, .from = 1ms});
    gap(1001ms, 9s);

    const report::Report report = report_at(10s);
    ASSERT_FALSE(report.findings.empty());
    EXPECT_EQ(report.findings[0].id, "slow_storage");
    EXPECT_EQ(report.findings[0].time, 1s);
}

TEST_F(Windows, AServerThatIsStoppedInAGapNeedsNoCallToShowIt) {
    warm_up(ann);
    gap(0ms, 5s);
    found_blocked(1100ms, 100ms, WaitKind::condition);
    std::get<ThreadBlocked>(events.back()).stopped = true;
    found_moved_on(2100ms);

    const report::Report report = report_at(6s);
    ASSERT_FALSE(report.findings.empty());
    EXPECT_EQ(report.findings[0].id, "server_stalled");
}

TEST_F(Windows, AnIdleWorkerIsNoStall) {
    warm_up(ann);
    gap(0ms, 5s);
    found_blocked(1100ms, 100ms, WaitKind::condition);
    EXPECT_EQ(stall_at(4s), std::nullopt);
    EXPECT_THAT(report_at(6s).findings, testing::IsEmpty());
}

}  // namespace
}  // namespace rpcscope::scenario

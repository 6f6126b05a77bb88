#include "report/aggregate/aggregate.h"

#include <gtest/gtest.h>

#include "unit/report/sample_calls.h"

namespace rpcscope {
namespace {

using namespace samples;

Report report_of(const std::vector<Call>& calls, const Filters& filters = {}) {
    Aggregate builder(filters);
    for (const Call& each : calls) builder.on_call(each);
    return builder.build(facts());
}

Call ending(Outcome outcome, Duration total) {
    Call result = call(getattr3, total);
    result.outcome = outcome;
    if (outcome != Outcome::replayed) result.status = {};
    return result;
}

TEST(Aggregate, LatencyCoversAnsweredCallsAndPhasesCoverAll) {
    Call missing = call(getattr3, 3ms);
    missing.status.code = 2;
    const Report report =
        report_of({call(getattr3, 1ms), missing, ending(Outcome::unanswered, 1s), ending(Outcome::open, 2s)});
    EXPECT_EQ(report.totals.calls, 4U);
    EXPECT_EQ(report.totals.answered, 2U);
    EXPECT_EQ(report.totals.errors, 1U);
    EXPECT_EQ(report.totals.latency.max(), 3ms);
    EXPECT_EQ(report.totals.phases[Phase::cpu], 3004ms);
    EXPECT_EQ(report.totals.statuses, (decltype(Figures::statuses){{"NFS3_OK", 1}, {"NFS3ERR_NOENT", 1}}));
    ASSERT_EQ(report.in_flight.size(), 1U);
    EXPECT_EQ(report.in_flight[0].phases.total(), 2s);
}

TEST(Aggregate, AReplayedCallIsAResendAndNeverACall) {
    Call original = call(getattr3, 1ms);
    original.resends = 2;
    const Report report = report_of({original, ending(Outcome::replayed, 9ms)});
    EXPECT_EQ(report.totals.calls, 1U);
    EXPECT_EQ(report.totals.time(), 1ms);
    EXPECT_EQ(report.totals.resends, 3U);
    EXPECT_EQ(report.resends.duplicate_calls, 3U);
    EXPECT_EQ(report.peers.at(0).figures.resends, 3U);
    EXPECT_EQ(report.peers.at(0).max_in_flight, 1U);
    EXPECT_EQ(report.slowest.size(), 1U);
}

TEST(Aggregate, TotalsPeersAndObjectsCoverServedCallsIfThereAreAny) {
    Call made = call(lookup3, 5ms, "192.0.2.99");
    made.id.role = Role::client;
    made.object = 1;
    EXPECT_EQ(report_of({made}).role, Role::client);

    const Report report = report_of({made, call(getattr3, 1ms), made});
    EXPECT_EQ(report.role, Role::server);
    EXPECT_EQ(report.totals.calls, 1U);
    EXPECT_EQ(report.procedures.size(), 2U);
    ASSERT_EQ(report.peers.size(), 1U);
    EXPECT_EQ(report.peers[0].address, "192.0.2.7");
    EXPECT_TRUE(report.objects.empty());
}

TEST(Aggregate, PeersHaveRetransmissionsRoundTripsAndCallsInFlight) {
    Aggregate builder;
    builder.on_retransmission({.kind = Retransmission::Kind::tcp_retransmit, .flow = flow_from("192.0.2.7")});
    for (int position = 1; position <= 100; ++position) {
        Call queued = call(getattr3, {{Phase::socket_queue, position * 1ms}});
        queued.round_trips.add(position * 1us);
        builder.on_call(queued);
    }
    const PeerRow peer = builder.build(facts()).peers.at(0);
    EXPECT_EQ(peer.max_in_flight, 100U);
    EXPECT_EQ(peer.transport.tcp_retransmits, 1U);
    EXPECT_EQ(peer.round_trips.max, 100us);
}

TEST(Aggregate, PeerAndProcedureFiltersRestrictEveryFigure) {
    const std::vector calls{call(write4, 1ms), call(lookup3, 1ms), call(getattr3, 1ms),
                            call(lookup3, 1ms, "198.51.100.1")};
    const Report report = report_of(
        calls, {.peers = {Network::parse("192.0.2.0/24").value()}, .procedures = {"write", "Lookup"}});
    EXPECT_EQ(report.totals.calls, 2U);
    EXPECT_EQ(report.excluded_calls, 2U);
    EXPECT_EQ(report_of(calls, {.procedures = {"compound"}}).totals.calls, 1U);
}

TEST(Aggregate, SlowerThanRestrictsOnlyTheSlowest) {
    const Report report = report_of({call(getattr3, 1ms), call(getattr3, 20ms)}, {.slower_than = 10ms});
    EXPECT_EQ(report.totals.calls, 2U);
    EXPECT_EQ(report.slowest.size(), 1U);
}

TEST(Aggregate, KeepsTheSlowestInOrder) {
    std::vector<Call> calls;
    calls.reserve(100);
    for (int step = 0; step < 100; ++step) calls.push_back(call(getattr3, step * 37 % 100 * 1ms));
    const Report report = report_of(calls);
    ASSERT_EQ(report.slowest.size(), Aggregate::max_slowest);
    Duration expected = 100ms;
    for (const CallRecord& record : report.slowest) EXPECT_EQ(record.phases.total(), expected -= 1ms);
}

TEST(Aggregate, JoinsLockWaitsToCallsInEitherOrder) {
    const StackRef place = stack({"start_thread", "mdcache_lookup"});
    Call delayed = call(lookup3, {{Phase::lock, 30ms}, {Phase::socket_queue, 5ms}});
    delayed.waits = {lock_wait(0xa0, 30ms, place), lock_wait(0xa0, 5ms)};
    delayed.waits[1].phase = Phase::socket_queue;
    Call excluded = delayed;
    excluded.id.procedure = getattr3;

    Aggregate builder(Filters{.procedures = {"LOOKUP"}});
    builder.on_lock_wait({.wait = lock_wait(0xb0, 9s)});
    builder.on_lock_wait({.wait = lock_wait(0xa0, 5ms), .still_waiting = true});
    builder.on_call(delayed);
    builder.on_call(excluded);
    builder.on_lock_wait({.wait = delayed.waits[0], .call = delayed.id});

    const Report report = builder.build(facts());
    const LockRow& top = report.locks.at(0);
    EXPECT_EQ(top.lock.value().name, "0xa0");
    EXPECT_EQ(top.figures.waits, 2U);
    EXPECT_EQ(top.figures.max_wait, 30ms);
    EXPECT_EQ(top.figures.call_wait, 35ms);
    EXPECT_EQ(top.figures.calls_delayed, 1U);
    EXPECT_EQ(top.figures.still_waiting, 1U);
    EXPECT_EQ(top.waiters.at(0).stack, (StackNames{"start_thread", "mdcache_lookup"}));
    EXPECT_EQ(top.waiters.at(0).procedure, "LOOKUP");
    EXPECT_EQ(report.quality.modules_without_symbols.size(), 1U);
}

TEST(Aggregate, InventedNumbersLeaveRoomForNamedProcedures) {
    std::vector<Call> calls;
    for (std::uint32_t number = 100; number < 2100; ++number) {
        calls.push_back(call({.program = 400000 + number, .version = 1}, 1ms));
        calls.push_back(call({.program = 100003, .version = number}, 1ms));
    }
    calls.push_back(call(write4, 1s));
    const Report report = report_of(calls);
    EXPECT_EQ(report.totals.calls, 4001U);
    EXPECT_EQ(report.procedures.front().name.operation, "WRITE");
    EXPECT_EQ(report.procedures.back().name.procedure, "other");
    EXPECT_EQ(report.quality.missed[Miss::table_overflows], 4000 - ProcedureTable::max_nameless);
}

TEST(Aggregate, PeersAndStatusesBeyondTheLimitFoldIntoOther) {
    std::vector<Call> calls;
    for (int peer = 0; peer < 5000; ++peer) {
        calls.push_back(call(getattr3, 1ms, "2001:db8::" + std::to_string(peer)));
        calls.back().status.code = peer;
    }
    const Report report = report_of(calls);
    EXPECT_EQ(report.peers.size(), PeerTable::capacity + 1);
    EXPECT_EQ(report.peers.back().address, "other");
    EXPECT_EQ(report.peers.back().figures.calls, 5000 - PeerTable::capacity);
    EXPECT_EQ(report.totals.statuses.at("other"), 5000 - StatusTally::capacity);
    EXPECT_EQ(report.totals.errors, 4999U);
}

TEST(Aggregate, ALateCostlyObjectOrLockComesFirst) {
    std::vector<Call> calls;
    for (std::uint32_t key = 1; key <= 10000; ++key) {
        const Duration time = key == 7000 ? 1s : 1ms;
        calls.push_back(call(lookup3, {{Phase::lock, time}}));
        calls.back().object = key;
        calls.back().waits = {lock_wait(key, time)};
    }
    const Report report = report_of(calls);
    EXPECT_EQ(report.objects.front().object, "00001b58");
    EXPECT_EQ(report.objects.back().figures.calls, 10000 - SubjectTables::max_rows);
    EXPECT_EQ(report.locks.front().lock.value().address, 7000U);
    EXPECT_FALSE(report.locks.back().lock);
    EXPECT_LE(report.locks.size(), LockTable::capacity + 1);
    EXPECT_GT(report.quality.missed[Miss::table_overflows], 0U);
}

TEST(Aggregate, WaiterStacksAreBoundedAndStillAddUp) {
    Aggregate builder;
    for (int place = 0; place < 100; ++place) builder.on_lock_wait({.wait = lock_wait(1, 1ms, stack({"f"}))});
    const LockRow lock = builder.build(facts()).locks.at(0);
    EXPECT_LE(lock.waiters.size(), LockSites::capacity + 1);
    Duration total{};
    for (const LockSite& site : lock.waiters) total += site.wait;
    EXPECT_EQ(total, 100ms);
}

}  // namespace
}  // namespace rpcscope

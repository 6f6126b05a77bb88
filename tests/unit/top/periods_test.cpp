#include <gmock/gmock.h>

#include "output/interval_formats.h"
#include "output/text/progress.h"
#include "session/interval_timer.h"
#include "unit/report/sample_calls.h"

namespace rpcscope {
namespace {

using namespace samples;
using testing::ElementsAre;
using testing::HasSubstr;

Snapshot snapshot_after(Duration elapsed, std::uint64_t lost_events = 0) {
    Snapshot snapshot{.facts = facts()};
    snapshot.facts.duration = elapsed;
    snapshot.facts.missed[Miss::lost_events] = lost_events;
    return snapshot;
}

struct Clock : EventSink {
    Time now{};

    void on_event(const Event& event) override { now = time_of(event); }
};

TEST(IntervalTimer, BeatsOnTheEventsClockAndJoinsPeriodsWithoutEvents) {
    Clock clock;
    std::vector<Duration> beats;
    IntervalTimer timer(clock, 1s, [&] { beats.push_back(clock.now.time_since_epoch()); });
    timer.on_event(TraceStarted{.time = Time(500ms)});
    for (const Duration time : {1400ms, 1600ms, 1700ms, 2501ms, 9000ms}) timer.on_event(Tick{Time(time)});
    timer.stop();
    timer.on_event(Tick{Time(20s)});
    EXPECT_THAT(beats, ElementsAre(1500ms, 2500ms, 8500ms));
}

TEST(RecentWindow, CoversHalfToAllOfItsLengthSoAStallFades) {
    RecentWindow window({}, 10s);
    window.on_call(call(rename3, {{Phase::io, 900ms}}));
    for (int second = 1; second <= 30; ++second) {
        window.on_call(call(getattr3, 1ms));
        const PeriodReport period = window.report_at(snapshot_after(second * 1s, 7));
        const bool has_stall = second <= 10;
        const int length = has_stall ? second : 6 + (second - 1) % 5;
        EXPECT_EQ(period.report.duration, length * 1s);
        EXPECT_EQ(period.end(), wall_start + second * 1s);
        EXPECT_EQ(period.report.totals.calls, length + (has_stall ? 1 : 0));
        EXPECT_EQ(period.report.findings.empty(), !has_stall);
        EXPECT_EQ(period.report.quality.missed[Miss::lost_events], has_stall ? 7 : 0);
        EXPECT_EQ(period.lost_events_in_all, 7);
    }
}

TEST(Period, AServersOwnCallsDoNotStandInForServedOnes) {
    Call outgoing = call(getattr3, 1ms);
    outgoing.id.role = Role::client;
    Period period({});
    period.on_call(call(getattr3, 1ms));
    period = period.next(snapshot_after(1s).facts);
    period.on_call(outgoing);

    const Report report = period.report(snapshot_after(2s).facts);
    EXPECT_EQ(report.role, Role::server);
    EXPECT_EQ(report.totals.calls, 0);
    EXPECT_EQ(report.procedures.size(), 1);
}

TEST(Interval, AnOpenCallIsInFlightAndNotYetCounted) {
    Period period({});
    for (int step = 0; step < 2400; ++step)
        period.on_call(call(getattr3, {{Phase::cpu, 1ms}, {Phase::io, 3ms}}));
    Snapshot snapshot = snapshot_after(2s, 5);
    snapshot.open_calls = {call(rename3, {{Phase::io, 1500ms}})};
    snapshot.open_calls[0].outcome = Outcome::open;
    snapshot.open_calls_total = 3;

    EXPECT_EQ(interval_headings() + interval_text(interval_of(period, snapshot)),
              "TIME                     CALLS CALLS/S ERRORS    P50    P99    MAX  OPEN OLDEST RESENDS  LOST "
              "PHASES                         FINDINGS                 STATUSES\n"
              "2026-01-05T09:30:02.1Z    2400    1200      0 4.00ms 4.00ms 4.00ms    1+  1.50s       0     5 "
              "io:75%,cpu:25%                 slow_storage,stuck_call  -\n");
    EXPECT_THAT(interval_json(interval_of(period, snapshot)),
                HasSubstr(R"("in_flight":1,"in_flight_left_out":2,"oldest_in_flight_ns":1500000000)"));
}

TEST(Interval, CountsOnlyCallsOfTheRoleThatItNames) {
    Call outgoing = call(getattr3, 1ms);
    outgoing.id.role = Role::client;
    Period period({});
    period.on_call(outgoing);
    Snapshot snapshot = snapshot_after(1s);
    EXPECT_THAT(interval_json(interval_of(period, snapshot)), HasSubstr(R"("role":"client","calls":1,)"));

    snapshot.open_calls = {call(rename3, 1ms)};
    snapshot.open_calls[0].outcome = Outcome::open;
    snapshot.open_calls_total = 1;
    EXPECT_THAT(interval_json(interval_of(period, snapshot)), HasSubstr(R"("role":"server","calls":0,)"));
}

TEST(Progress, HasAShareOnlyOfAKnownTotal) {
    EXPECT_EQ(reading_text(1 << 28, 1 << 30), "Reading: 25% of 1.00GiB");
    EXPECT_EQ(reading_text(1 << 28, std::nullopt), "Reading: 256MiB");
    EXPECT_EQ(reading_text(2048, 1024), "Reading: 2.00KiB");
    EXPECT_EQ(reading_text(0, 0), "Reading: 0B");
}

}  // namespace
}  // namespace rpcscope

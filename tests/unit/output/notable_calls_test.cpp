#include "report/aggregate/notable_calls.h"

#include <gmock/gmock.h>

#include "report/aggregate/aggregate.h"
#include "report/call_timeline.h"
#include "unit/report/sample_calls.h"

namespace rpcscope {
namespace {

using namespace samples;

Call numbered(Call call, std::uint64_t serial, Duration start = {}) {
    call.id.serial = serial;
    call.wall_start = wall_start + start;
    return call;
}

/// Of inputs that began this long after `wall_start`, and lasted this long.
TraceClock clock_of(std::initializer_list<std::pair<Duration, Duration>> inputs) {
    Report report;
    for (const auto& [start, length] : inputs)
        report.source.parts.push_back({.start = {.wall_time = wall_start + start}, .duration = length});
    return TraceClock(report);
}

TEST(TraceClock, SkipsGapsAndCountsOverlapsOnce) {
    const TraceClock clock = clock_of({{1h, 2s}, {0s, 10s}, {8s, 4s}, {1s, 1s}});
    EXPECT_EQ(clock.duration(), 14s);
    EXPECT_EQ(clock.stretches().size(), 2U);
    const std::vector<std::pair<Duration, Duration>> offsets{
        {-1s, 0s}, {11s, 11s}, {30min, 12s}, {1h + 1s, 13s}, {2h, 14s}};
    for (const auto& [time, offset] : offsets) EXPECT_EQ(clock.offset_of(wall_start + time), offset);
}

constexpr std::size_t millisecond_row = 3 * HeatMap::rows_per_decade;

TEST(HeatMap, ColumnsWidenAndKeepEveryCallAndTheSlowest) {
    HeatMap map(wall_start);
    for (int second = -1; second < 999; ++second)
        map.add(numbered(call(getattr3, 1100us + second % 5 * 1us), second + 2, second * 1s));
    const auto columns = map.columns_on(clock_of({{0s, 1000s}}));
    EXPECT_EQ(columns.size(), 122U);
    std::uint64_t calls = 0;
    for (const HeatMap::Column& column : columns) calls += column[millisecond_row].group().calls;
    EXPECT_EQ(calls, 1000U);
    std::vector<Duration> slowest;
    for (const HeatCell::Example& example : columns[0][millisecond_row].slowest())
        slowest.push_back(example.total);
    EXPECT_THAT(slowest, testing::ElementsAre(1104us, 1103us, 1103us));
}

TEST(HeatMap, AGapBetweenInputsCostsNoDetail) {
    HeatMap map(wall_start);
    for (const Duration input : {0h, 24h}) {
        for (Duration time{}; time < 1s; time += 1ms) map.add(numbered(call(getattr3, 1ms), 1, input + time));
    }
    const auto columns = map.columns_on(clock_of({{0s, 1s}, {24h, 1s}}));
    EXPECT_EQ(columns.size(), 125U);
    for (const HeatMap::Column& column : columns) EXPECT_EQ(column[millisecond_row].group().calls, 16U);
}

Call waiter_for(const Call& blocker, Duration time) {
    Call lookup = call(lookup3, {{Phase::lock, time}});
    lookup.waits = {held_by(lock_wait(0x10, time), holder(nullptr, &blocker))};
    return lookup;
}

/// Enough to retire every earlier call, and to take its place in its cell of the heat map.
template <typename Add>
void add_crowd(Duration each, std::uint64_t first_serial, Add add) {
    for (std::uint64_t step = 0; step < 3 * NotableCalls::generation; ++step)
        add(numbered(call(getattr3, each), first_serial + step));
}

TEST(NotableCalls, KeepsAQuickBlockerWhicheverEndsFirstAndForgetsTheOrdinary) {
    const Call blocker = numbered(call(rename3, 1us), 1);
    const Call waiter = numbered(waiter_for(blocker, 900us), 2);
    for (const bool blocker_is_first : {true, false}) {
        NotableCalls calls(wall_start);
        calls.add(blocker_is_first ? blocker : waiter);
        calls.add(blocker_is_first ? waiter : blocker);
        add_crowd(1100ns, 10, [&](const Call& next) { calls.add(next); });
        EXPECT_TRUE(calls.index().contains(1));
        EXPECT_FALSE(calls.index().contains(100));
    }
}

TEST(NotableCalls, KeepsAllThatTheFindingsCiteAmongSlowerCalls) {
    NotableCalls calls(wall_start);
    Aggregate aggregate;
    std::uint64_t serial = 0;
    const auto add = [&](const Call& next) {
        calls.add(next);
        aggregate.on_call(next);
    };
    const Call blocker = numbered(call(rename3, 1us), ++serial);
    add(blocker);
    Call stale = call(write4, 1us);
    stale.status.code = 70;
    for (int step = 0; step < 20; ++step) {
        add(numbered(waiter_for(blocker, 400ms), ++serial));
        add(numbered(stale, ++serial));
        add(numbered(call(getattr3, 500ms), ++serial));
    }
    add_crowd(1100ns, ++serial, add);

    const Report report = aggregate.build(facts());
    EXPECT_THAT(report.finding_ids(), testing::UnorderedElementsAre("lock_convoy", "error_storm"));
    const CallIndex kept = calls.index();
    std::vector<std::uint64_t> cited;
    for (const Finding& finding : report.findings) {
        for (const CallLink& example : finding.examples) cited.push_back(example.id);
    }
    EXPECT_THAT(cited, testing::UnorderedElementsAre(1, 2, 3, 5, 8));
    for (const std::uint64_t id : cited) EXPECT_TRUE(kept.contains(id)) << id;
}

TEST(Blockage, IsNamedOnlyIfItsWaitsAddUpToAQuarterOfTheCall) {
    const Call blocker = call(rename3, 1us);
    Call waiter = waiter_for(blocker, 200ms);
    waiter.phases[Phase::retransmit] = 800ms;
    EXPECT_FALSE(main_blockage_of(waiter));

    waiter.waits.push_back(waiter.waits.front());
    waiter.phases[Phase::lock] = 400ms;
    EXPECT_EQ(main_blockage_of(waiter).value().time, 400ms);

    waiter.waits.back().holder = std::make_shared<const Holder>(holder(nullptr));
    EXPECT_FALSE(main_blockage_of(waiter));
}

}  // namespace
}  // namespace rpcscope

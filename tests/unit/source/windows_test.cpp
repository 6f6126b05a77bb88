// When windows open and close, what is estimated between them, and how journals are fetched.
#include <gmock/gmock.h>

#include <cstring>

#include "source/live/budget.h"
#include "source/live/journal_sweep.h"
#include "source/live/stall_watch.h"
#include "unit/layers.h"

namespace rpcscope {
namespace {

using namespace std::chrono_literals;

/// A saturated server, which is slower while it is traced, under a budget of 2% of two processors.
class BudgetedServer : public testing::Test {
  protected:
    static constexpr double allowed = 0.04;
    static constexpr Duration step = 10ms;

    void run(Duration length, std::uint64_t calls_per_step, Duration cost_per_call, bool is_stalled = false) {
        for (const Time end = usage.time + length; usage.time < end;) {
            const std::uint64_t calls = is_open ? calls_per_step * 8 / 10 : calls_per_step;
            all_calls += calls;
            usage.time += step;
            usage.packets += 2 * calls;
            if (is_open) {
                traced += step;
                usage.counted_calls += calls;
                usage.cost += cost_per_call * static_cast<Duration::rep>(calls);
                budget.spend(usage, is_stalled);
                is_open = is_stalled || !budget.is_overspent();
                if (!is_open) budget.close_window(usage);
            } else {
                estimated += budget.pass_gap(usage);
                is_open = budget.allows_window();
                if (is_open) budget.open_window(usage);
            }
        }
    }

    Usage usage;
    Budget budget{allowed, usage};
    bool is_open = true;
    Duration traced{};
    std::uint64_t all_calls = 0;
    std::uint64_t estimated = 0;
};

TEST_F(BudgetedServer, EverythingIsTracedWhileThatFits) {
    run(60s, 20, 10us);
    EXPECT_EQ(traced, 60s);
}

TEST_F(BudgetedServer, WindowsKeepToTheBudgetAndTheEstimateAllowsForTheSpeedUp) {
    run(60s, 300, 10us);
    EXPECT_LT(usage.cost, allowed * 60s);
    EXPECT_GT(usage.cost, allowed * 30s);
    EXPECT_NEAR(static_cast<double>(usage.counted_calls + estimated) / static_cast<double>(all_calls), 1,
                0.001);
}

TEST_F(BudgetedServer, ALongQuietTimeBuysNoLongBurst) {
    run(3600s, 0, 10us);
    run(10s, 300, 10us);
    EXPECT_LT(usage.cost, allowed * 10s);
}

TEST_F(BudgetedServer, AWindowOpensSoonAfterTheLoadHasGone) {
    run(1s, 3000, 100us);
    ASSERT_FALSE(is_open);
    run(300ms, 5, 10us);
    EXPECT_TRUE(is_open);
}

TEST_F(BudgetedServer, AStallIsNotPaidForWithALongGap) {
    run(10s, 300, 10us, true);
    const Duration during_stall = traced;
    run(2s, 300, 10us);
    EXPECT_GE(traced - during_stall, 200ms);
}

TEST_F(BudgetedServer, AWindowThatOpenedForAFalseAlarmDoesNotWaitForEnoughCalls) {
    run(1s, 3000, 100us);
    ASSERT_FALSE(is_open);
    budget.open_window(usage);
    usage.time += 60ms;
    usage.cost += 10ms;
    budget.spend(usage, false);
    EXPECT_TRUE(budget.is_overspent());
}

class Watching : public testing::Test {
  protected:
    std::vector<StallWatch::News> look(Duration time, Duration ran, bool was_traced = false) {
        return watch.take(
            {Time(time), was_traced, {{1, 2, ran, 1}}, {}, [this](std::uint32_t) { return transfers; }});
    }

    StallWatch watch;
    std::uint32_t transfers = 0;
};

TEST_F(Watching, ASleeperGetsItsEndAfterALongTimeWithoutLooks) {
    look(1000ms, 5ms);
    ASSERT_EQ(look(1100ms, 5ms).size(), 1U);
    watch.rest();
    EXPECT_TRUE(std::holds_alternative<ThreadResumed>(look(60s, 6ms).at(0)));
}

TEST_F(Watching, ASleeperIsToldOfOnceAndEndsAtItsLastSighting) {
    EXPECT_THAT(look(1000ms, 5ms), testing::IsEmpty());
    EXPECT_EQ(std::get<Sleeper>(look(1100ms, 5ms).at(0)).since, Time(1s));
    EXPECT_THAT(look(1200ms, 5ms), testing::IsEmpty());
    EXPECT_EQ(std::get<ThreadResumed>(look(1300ms, 6ms).at(0)).woken_at, Time(1200ms));
    EXPECT_EQ(watch.latest_stall(), std::nullopt);
}

TEST_F(Watching, AThreadThatKeepsRunningIsAStallUnlessAWindowShowsItServing) {
    Duration time = 1s;
    const auto run_for = [&](int looks, bool was_traced) {
        for (; looks > 0; --looks, time += 100ms) look(time, time, was_traced);
    };
    run_for(4, false);
    EXPECT_EQ(watch.latest_stall(), Time(1s));
    ++transfers;
    run_for(1, true);
    run_for(20, false);
    EXPECT_EQ(watch.latest_stall(), std::nullopt);
    run_for(1, true);
    EXPECT_NE(watch.latest_stall(), std::nullopt);
}

class Journals : public testing::Test {
  protected:
    void append(std::uint64_t time) {
        const record_header header{.time = time, .size = sizeof header};
        std::memcpy(live.records + live.length, &header, sizeof header);
        live.length += sizeof header;
    }

    /// As the probes do. The copy is what lies in the ring.
    journal flush() {
        live.header.size = offsetof(journal, records) + live.length;
        const journal sent = live;
        live.length = 0;
        ++live.generation;
        return sent;
    }

    std::vector<std::uint64_t> times() {
        std::vector<std::uint64_t> all;
        for_each_record(records, [&](const record_header& header) { all.push_back(header.time); });
        return all;
    }

    journal live{};
    JournalSweep sweep;
    RecordBytes records;
};

TEST_F(Journals, WhatIsLeftForAWholeRoundIsFetchedAndNotTakenAgain) {
    append(1);
    sweep.visit(0, live, records);
    append(2);
    EXPECT_THAT(times(), testing::IsEmpty());
    sweep.visit(0, live, records);
    EXPECT_THAT(times(), testing::ElementsAre(1));
    const journal sent = flush();
    append(3);
    sweep.visit(0, live, records);
    sweep.unpack(sent, records);
    sweep.visit(0, live, records);
    sweep.unpack(flush(), records);
    EXPECT_THAT(times(), testing::ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace rpcscope

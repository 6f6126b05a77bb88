#include "correlate/time_budget.h"

#include "correlate/calls/call_clock.h"
#include "unit/correlate/scenario.h"

namespace rpcscope::scenario {
namespace {

constexpr Duration year = std::chrono::years(1);

TEST(CallClock, AStallThatEndsBeforeItBeginsMovesNoTime) {
    CallClock clock(Time{});
    clock.advance(Phase::receive, Time(5ms));
    clock.reassign(Phase::receive, Phase::retransmit, -1s);
    EXPECT_EQ(clock.account.phases[Phase::receive], 5ms);
    EXPECT_EQ(clock.account.phases[Phase::retransmit], Duration{});
}

TEST(TimeBudget, PassesOnACenturyAndThenFailsAtTheEnd) {
    Results results;
    TimeBudget budget(results);
    const Call call{.phases = phases({{Phase::unattributed, 30 * year}})};
    for (int count = 0; count < 3; ++count) budget.on_call(call);
    budget.on_lock_wait({.wait = {.duration = 10 * year}});
    EXPECT_NO_THROW(budget.settle({}));

    for (int count = 0; count < 100; ++count) budget.on_call(call);
    budget.on_lock_wait({});
    EXPECT_EQ(results.calls.size(), 3U);
    EXPECT_EQ(results.lock_waits.size(), 1U);
    EXPECT_THROW(budget.settle({}), Failure);
}

TEST(TimeBudget, CountsThreadsThatAreStillBlocked) {
    Results results;
    TraceFacts facts;
    facts.blocked_threads.assign(20, {.wait = {.duration = 18 * year}});
    EXPECT_THROW(TimeBudget(results).settle(facts), Failure);
}

}  // namespace
}  // namespace rpcscope::scenario

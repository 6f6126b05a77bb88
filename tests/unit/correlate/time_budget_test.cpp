#include "correlate/time_budget.h"

#include "unit/correlate/scenario.h"

namespace rpcscope::scenario {
namespace {

constexpr Duration year = std::chrono::years(1);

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

#include <gtest/gtest.h>

#include "unit/correlate/scenario.h"

namespace rpcscope::scenario {
namespace {

constexpr std::uint64_t first_lock = 0x1000, second_lock = 0x2000;

class Holders : public testing::Test, public Scenario {
  protected:
    void wait_for(std::uint32_t tid, std::uint64_t address, std::uint32_t owner, Duration from) {
        block({.tid = tid, .kind = WaitKind::mutex, .address = address, .from = from});
        std::get<ThreadBlocked>(events.back()).owner_tid = owner;
    }

    void hand_over(std::uint32_t from, std::uint32_t to, Duration time) {
        events.emplace_back(FutexWake{at(time), pid, from, to, std::make_shared<const Stack>()});
        events.emplace_back(ThreadResumed{at(time), pid, to, at(time), from});
    }
};

TEST_F(Holders, AConvoyIsBlamedOnTheLongHolderAndItsCall) {
    read_call({.xid = 1, .tid = ann, .time = 0ms});
    block({.tid = ann, .kind = WaitKind::file_system, .from = 1ms, .to = 100ms});
    wait_for(bob, first_lock, 0, 10ms);
    wait_for(cat, first_lock, 0, 20ms);
    hand_over(ann, bob, 101ms);
    hand_over(bob, cat, 103ms);
    send_reply({.xid = 1, .tid = ann, .time = 102ms});
    const Results results = run();
    ASSERT_EQ(results.lock_waits.size(), 2U);
    for (const LockWait& wait : results.lock_waits) {
        const Holder& holder = *wait.wait.holder;
        EXPECT_EQ(holder.thread.tid, ann);
        EXPECT_EQ(holder.doing, Phase::io);
        EXPECT_EQ(holder.call()->xid, 1U);
    }
}

TEST_F(Holders, AWaiterThatThenHoldsLongerTakesTheBlame) {
    wait_for(bob, first_lock, ann, 10ms);
    wait_for(cat, first_lock, ann, 20ms);
    hand_over(ann, bob, 30ms);
    hand_over(bob, cat, 300ms);
    EXPECT_EQ(run().lock_waits.at(1).wait.holder->thread.tid, bob);
}

TEST_F(Holders, AShortWaitInTheMiddleOfAConvoyDoesNotTakeTheBlameFromItsHead) {
    constexpr std::uint32_t newcomer = 104;
    wait_for(bob, first_lock, ann, 10ms);
    wait_for(cat, first_lock, ann, 20ms);
    hand_over(ann, bob, 500ms);
    wait_for(newcomer, first_lock, bob, 501ms);
    hand_over(bob, newcomer, 505ms);
    hand_over(newcomer, cat, 506ms);
    const Results results = run();
    EXPECT_EQ(results.lock_waits.at(1).wait.holder->thread.tid, bob);
    EXPECT_EQ(results.lock_waits.at(2).wait.holder->thread.tid, ann);
}

TEST_F(Holders, ALongHoldIsBlamedWhicheverWaiterItWakesFirst) {
    wait_for(cat, first_lock, ann, 10ms);
    wait_for(bob, first_lock, ann, 498ms);
    hand_over(ann, bob, 500ms);
    hand_over(bob, cat, 505ms);
    EXPECT_EQ(run().lock_waits.at(1).wait.holder->thread.tid, ann);
}

TEST_F(Holders, AWakerIsNotBlamedForTheTimeThatItWaitedItself) {
    wait_for(cat, first_lock, ann, 10ms);
    wait_for(bob, first_lock, 0, 499900us);
    events.emplace_back(ThreadResumed{at(500ms), pid, bob, at(500ms), ann});
    hand_over(bob, cat, 505ms);
    EXPECT_EQ(run().lock_waits.at(1).wait.holder, nullptr);
}

TEST_F(Holders, AnOwnerThatHasSinceReleasedTheLockIsNotBlamed) {
    wait_for(bob, first_lock, ann, 10ms);
    wait_for(cat, first_lock, ann, 20ms);
    hand_over(ann, bob, 30ms);
    EXPECT_EQ(run().facts.blocked_threads.at(0).wait.holder, nullptr);
    events.emplace_back(LockOwnerSeen{at(1s), cat, first_lock, bob});
    EXPECT_EQ(run().facts.blocked_threads.at(0).wait.holder->thread.tid, bob);
}

TEST_F(Holders, AnOpenCallKeepsItsHoldersCallThoughThatOneIsReportedFirst) {
    read_call({.xid = 1, .tid = ann, .time = 0ms});
    block({.tid = ann, .kind = WaitKind::file_system, .from = 1ms});
    read_call({.xid = 2, .tid = bob, .time = 5ms});
    wait_for(bob, first_lock, ann, 10ms);
    const Call waiter = run().call(2);
    const Holder& holder = *waiter.open_state.value().wait.value().holder;
    ASSERT_NE(holder.call(), nullptr);
    EXPECT_EQ(holder.call()->xid, 1U);
    EXPECT_FALSE(holder.released);
}

TEST_F(Holders, ADeadlockHasOnlyTheThreadsOfItsCycle) {
    wait_for(ann, first_lock, bob, 30ms);
    wait_for(bob, second_lock, cat, 10ms);
    wait_for(cat, first_lock, bob, 20ms);
    const std::vector<Deadlock> deadlocks = run().facts.deadlocks;
    ASSERT_EQ(deadlocks.size(), 1U);
    ASSERT_EQ(deadlocks[0].threads.size(), 2U);
    EXPECT_EQ(deadlocks[0].threads[0].thread.tid, bob);
    EXPECT_EQ(deadlocks[0].threads[1].thread.tid, cat);
}

}  // namespace
}  // namespace rpcscope::scenario

// Where a call's time goes, and which lock waits belong to it.
#include "unit/correlate/scenario.h"

namespace rpcscope::scenario {
namespace {

using enum Phase;
using Progress = RpcMessage::Progress;

class Inline : public testing::Test, public Scenario {
  protected:
    Inline() {
        warm_up(ann);
        warm_up(bob);
    }

    /// Ann's reply to call 1 fills the socket at 2 ms. Bob leaves his reply to call 2 behind it at 13 ms.
    void start_backlog() {
        read_call({.time = 0ms});
        send_reply({.time = 2ms, .progress = Progress::begun});
        connection_event(ConnectionEvent::Kind::send_stalled, 2ms);
        idle(ann, 3ms, 49ms);
        read_call({.xid = 2, .tid = bob, .time = 10ms});
    }

    /// Ann does `count` rounds of 1 ms each: 400 us of CPU, 500 us on a disk and 100 us in the run queue.
    void grind(Duration from, int count) {
        for (int round = 0; round < count; ++round) {
            const Duration start = from + round * 1ms;
            block({.kind = WaitKind::file_system,
                   .from = start + 200us,
                   .to = start + 700us,
                   .run_queue = 100us});
        }
    }
};

TEST_F(Inline, AGlanceDuringABacklogDoesNotMakeALongerWaitIdle) {
    start_backlog();
    block({.tid = bob, .place = 9, .from = 11ms, .to = 811ms});
    preempt(cat, 40ms, 41ms);
    send_reply({.began = 2ms, .time = 50ms, .progress = Progress::finished});
    send_reply({.xid = 2, .tid = bob, .time = 812ms});
    snapshots_after_each_event = true;
    EXPECT_EQ(run().call(2).phases[Phase::wait], 800ms);
}

TEST_F(Inline, EachKindOfPauseHasItsPhase) {
    read_call({.arrived = 0ms, .time = 5ms});
    preempt(ann, 6ms, 8ms);
    block({.kind = WaitKind::mutex, .place = 3, .from = 10ms, .to = 13ms, .run_queue = 1ms});
    block({.kind = WaitKind::rwlock, .place = 4, .from = 15ms, .to = 19ms});
    block({.kind = WaitKind::file_system, .place = 5, .from = 20ms, .to = 31ms});
    block({.kind = WaitKind::sleep, .place = 6, .from = 32ms, .to = 40ms});
    block({.kind = WaitKind::condition, .place = 7, .from = 41ms, .to = 46ms});
    block({.kind = WaitKind::socket_receive, .place = 8, .socket = 77, .from = 47ms, .to = 64ms});
    send_reply({.time = 65ms, .takes = 2ms});

    const Results results = run();
    const Call& call = results.call();
    EXPECT_EQ(call.phases, phases({{socket_queue, 5ms},
                                   {cpu, 9ms},
                                   {run_queue, 3ms},
                                   {lock, 7ms},
                                   {io, 11ms},
                                   {Phase::wait, 13ms},
                                   {downstream, 17ms},
                                   {Phase::send, 2ms}}));
    EXPECT_EQ(call.start, at(0ms));
    EXPECT_EQ(call.outcome, Outcome::answered);
    EXPECT_EQ(call.status.table, Status::Table::nfs3);
    EXPECT_EQ(results.facts.processes.at(0).model, ThreadModel::inline_calls);
}

TEST_F(Inline, TheThreadThatFinishesTheReadWorksOnTheCall) {
    read_call({.arrived = 0ms, .time = 1ms, .progress = Progress::begun});
    block({.kind = WaitKind::file_system, .from = 2ms, .to = 90ms});
    read_call({.tid = bob, .arrived = 0ms, .began = 1ms, .time = 51ms, .progress = Progress::finished});
    send_reply({.tid = bob, .time = 54ms});
    EXPECT_EQ(run().call().phases, phases({{socket_queue, 1ms}, {receive, 50ms}, {cpu, 3ms}}));
}

TEST_F(Inline, ACallWithNoArrivalStartsAtItsReadAndSaysSo) {
    read_call({.time = 5ms, .arrival_seen = false});
    send_reply({.time = 6ms});
    const Results results = run();
    EXPECT_EQ(results.call().start, at(5ms));
    EXPECT_FALSE(results.call().arrival_seen);
    EXPECT_EQ(results.facts.missed[Miss::calls_without_arrival], 1U);
}

TEST_F(Inline, WaitingForAProcessorInsideASendIsRunQueue) {
    read_call({.time = 0ms});
    send_reply({.time = 1ms, .takes = 10ms, .run_queue = 7ms});
    preempt(ann, 2ms, 9ms);
    EXPECT_EQ(run().call().phases, phases({{cpu, 1ms}, {run_queue, 7ms}, {Phase::send, 3ms}}));
}

TEST_F(Inline, EachCallOfOneReadQueuesUntilTheOneBeforeIsAnswered) {
    for (std::uint32_t xid = 1; xid <= 1000; ++xid) {
        read_call({.xid = xid, .time = 0ms});
        send_reply({.xid = xid, .time = xid * 100us - 10us, .takes = 10us});
    }
    const Results results = run();
    ASSERT_EQ(results.calls.size(), 1000U);
    for (const Call& call : results.calls) {
        ASSERT_EQ(call.phases,
                  phases({{worker_queue, (call.id.xid - 1) * 100us}, {cpu, 90us}, {Phase::send, 10us}}))
            << call.id.xid;
    }
}

TEST_F(Inline, AReplyBehindASlowReadersBacklogIsSend) {
    start_backlog();
    idle(bob, 13ms);
    send_reply({.began = 2ms, .time = 50ms, .takes = 1ms, .progress = Progress::finished});
    send_reply({.xid = 2, .time = 51ms, .takes = 1ms});
    const Results results = run();
    EXPECT_EQ(results.call(1).phases, phases({{cpu, 2ms}, {Phase::send, 49ms}}));
    EXPECT_EQ(results.call(2).phases, phases({{cpu, 3ms}, {Phase::send, 39ms}}));
}

TEST_F(Inline, ABacklogIsSendWhicheverThreadTakesTheNextReply) {
    start_backlog();
    idle(bob, 13ms, 51ms);
    send_reply({.began = 2ms, .time = 50ms, .takes = 1ms, .progress = Progress::finished});
    send_reply({.xid = 2, .tid = bob, .time = 51ms, .takes = 1ms});
    EXPECT_EQ(run().call(2).phases, phases({{cpu, 3ms}, {Phase::send, 39ms}}));
}

TEST_F(Inline, ABacklogIsSendEvenIfTheReaderSendsAfterWaitingAtANewPlace) {
    start_backlog();
    block({.tid = bob, .kind = WaitKind::poll, .place = 9, .from = 13ms, .to = 30ms});
    block({.tid = bob, .kind = WaitKind::poll, .place = 9, .from = 31ms, .to = 51ms});
    send_reply({.began = 2ms, .time = 50ms, .takes = 1ms, .progress = Progress::finished});
    send_reply({.xid = 2, .tid = bob, .time = 51ms, .takes = 1ms});
    EXPECT_EQ(run().call(2).phases, phases({{cpu, 3ms}, {Phase::send, 39ms}}));
}

TEST_F(Inline, AWaitKnownToBeWorkStaysSoDuringABacklog) {
    read_call({.xid = 9, .tid = bob, .time = -3ms});
    block({.tid = bob, .kind = WaitKind::poll, .place = 9, .from = -2ms, .to = -1ms});
    send_reply({.xid = 9, .tid = bob, .time = -1ms});
    start_backlog();
    block({.tid = bob, .kind = WaitKind::poll, .place = 9, .from = 13ms, .to = 51ms});
    send_reply({.began = 2ms, .time = 50ms, .takes = 1ms, .progress = Progress::finished});
    send_reply({.xid = 2, .tid = bob, .time = 51ms, .takes = 1ms});
    EXPECT_EQ(run().call(2).phases, phases({{cpu, 3ms}, {Phase::wait, 38ms}, {Phase::send, 1ms}}));
}

TEST_F(Inline, AReplyBehindAPreemptedSenderIsRunQueue) {
    read_call({.time = 0ms});
    preempt(ann, 2ms, 40ms);
    read_call({.xid = 2, .tid = bob, .time = 10ms});
    idle(bob, 13ms);
    send_reply({.time = 1ms, .takes = 40ms, .run_queue = 38ms});
    send_reply({.xid = 2, .time = 41ms, .takes = 1ms});
    EXPECT_EQ(run().call(2).phases, phases({{cpu, 3ms}, {run_queue, 27ms}, {Phase::send, 2ms}}));
}

TEST_F(Inline, ACallStillBehindABacklogAtTheEndIsInSend) {
    start_backlog();
    idle(bob, 13ms);
    const Results results = run(100ms);
    EXPECT_EQ(results.call(2).phases, phases({{cpu, 3ms}, {Phase::send, 87ms}}));
    EXPECT_EQ(results.call(2).open_state.value().phase, Phase::send);
}

TEST_F(Inline, AnAsynchronousBackEndIsDownstream) {
    read_call({.time = 0ms});
    idle(ann, 2ms);
    block({.tid = cat, .kind = WaitKind::poll, .place = 9, .from = -1ms, .to = 50ms, .run_queue = 1ms});
    send_reply({.tid = cat, .time = 54ms, .takes = 1ms});
    EXPECT_EQ(run().call().phases,
              phases({{cpu, 5ms}, {Phase::downstream, 48ms}, {run_queue, 1ms}, {Phase::send, 1ms}}));
}

TEST_F(Inline, ABackEndsLockWaitBetweenTwoRepliesIsNotSend) {
    read_call({.xid = 1, .time = 0ms});
    read_call({.xid = 2, .time = 1ms});
    idle(ann, 2ms);
    block({.tid = cat, .kind = WaitKind::poll, .place = 9, .from = -1ms, .to = 10ms});
    send_reply({.xid = 1, .tid = cat, .time = 11ms});
    block({.tid = cat, .kind = WaitKind::mutex, .from = 11100us, .to = 61100us});
    send_reply({.xid = 2, .tid = cat, .time = 61200us});
    const Results results = run();
    EXPECT_EQ(results.call(2).phases[Phase::send], 0ms);
    EXPECT_EQ(results.call(2).phases[lock], 50ms);
}

TEST_F(Inline, ReadingAnotherCallEndsTheWorkOnTheOneBefore) {
    read_call({.xid = 1, .time = 0ms});
    read_call({.xid = 2, .flow = tcp(2, 902), .time = 2ms});
    block({.kind = WaitKind::file_system, .from = 3ms, .to = 40ms});
    send_reply({.xid = 2, .flow = tcp(2, 902), .time = 41ms});
    idle(bob, -1ms, 20ms);
    send_reply({.xid = 1, .tid = bob, .time = 21ms});
    const Results results = run();
    EXPECT_EQ(results.call(1).phases, phases({{cpu, 3ms}, {unattributed, 18ms}}));
    EXPECT_EQ(results.call(2).phases, phases({{cpu, 2ms}, {io, 37ms}}));
}

TEST_F(Inline, ANestedCallIsDownstreamAndACallOfItsOwn) {
    read_call({.time = 0ms});
    send_call({.xid = 2, .flow = tcp(2, 111), .time = 1ms, .takes = 1ms});
    block({.kind = WaitKind::poll, .from = 3ms, .to = 30ms});
    read_reply({.xid = 2, .flow = tcp(2, 111), .arrived = 30ms, .time = 31ms});
    send_reply({.time = 32ms});
    const Results results = run();
    EXPECT_EQ(results.call(1).phases, phases({{cpu, 5ms}, {downstream, 27ms}}));
    EXPECT_EQ(results.call(2).id.role, Role::client);
    EXPECT_EQ(results.call(2).phases, phases({{Phase::send, 1ms}, {downstream, 28ms}, {socket_queue, 1ms}}));
}

TEST_F(Inline, AnIdleServerHasNoLockWaitsAndNoBlockedThreads) {
    idle(ann, 0ms, 500ms);
    idle(ann, 501ms);
    block({.tid = cat, .place = 9, .from = 0ms});
    const Results results = run();
    EXPECT_TRUE(results.lock_waits.empty());
    EXPECT_TRUE(results.facts.blocked_threads.empty());
}

TEST_F(Inline, APlaceIsIdleOnlyIfMostOfItsWaitsAreBetweenCalls) {
    block({.from = -20ms, .to = -10ms});
    for (std::uint32_t xid = 1; xid <= 20; ++xid) {
        read_call({.xid = xid, .time = xid * 20ms});
        block({.from = xid * 20ms + 1ms, .to = xid * 20ms + 11ms});
        send_reply({.xid = xid, .time = xid * 20ms + 12ms});
    }
    EXPECT_EQ(run().call(20).phases, phases({{cpu, 2ms}, {Phase::wait, 10ms}}));
}

TEST_F(Inline, ALockWaitNamesTheCallThatItDelayedIfAny) {
    read_call({.time = 0ms});
    block({.kind = WaitKind::rwlock, .address = 0x1000, .from = 1ms, .to = 11ms, .run_queue = 1ms});
    send_reply({.time = 13ms});
    block({.kind = WaitKind::mutex, .address = 0x2000, .from = 20ms, .to = 25ms});
    const Results results = run();
    ASSERT_EQ(results.lock_waits.size(), 2U);
    const LockWait& on_call = results.lock_waits[0];
    EXPECT_EQ(on_call.call.value().serial, results.call().id.serial);
    EXPECT_EQ(on_call.wait.duration, 10ms);
    EXPECT_EQ(on_call.wait.lock.value().address, 0x1000U);
    EXPECT_EQ(on_call.wait.lock.value().kind, LockKind::rwlock);
    EXPECT_FALSE(results.lock_waits[1].call);
    EXPECT_EQ(results.lock_waits[1].wait.duration, 5ms);
}

TEST_F(Inline, ALockWaitAfterGoingIdleIsNotForTheCallLeftBehind) {
    read_call({.time = 0ms});
    idle(ann, 1ms, 10ms);
    block({.kind = WaitKind::mutex, .from = 11ms, .to = 20ms});
    send_reply({.tid = bob, .time = 50ms});
    EXPECT_FALSE(run().lock_waits.at(0).call);
}

TEST_F(Inline, ALockThatBlocksTheReaderStaysSocketQueueAndCountsItsOverlap) {
    block({.kind = WaitKind::mutex, .address = 0x1000, .from = 0ms, .to = 30ms});
    read_call({.arrived = 10ms, .time = 31ms});
    send_reply({.time = 32ms});
    const Call call = run().call();
    EXPECT_EQ(call.phases, phases({{socket_queue, 21ms}, {cpu, 1ms}}));
    ASSERT_EQ(call.waits.size(), 1U);
    EXPECT_EQ(call.waits[0].phase, socket_queue);
    EXPECT_EQ(call.waits[0].duration, 20ms);
    EXPECT_EQ(call.waits[0].lock.value().address, 0x1000U);
}

TEST_F(Inline, ACallStuckOnALockIsOpenWithItsThreadAndWait) {
    read_call({.time = 0ms});
    block({.kind = WaitKind::mutex, .from = 1ms});
    const Results results = run(100ms);
    EXPECT_EQ(results.call().outcome, Outcome::open);
    EXPECT_EQ(results.call().phases, phases({{cpu, 1ms}, {lock, 99ms}}));
    EXPECT_EQ(results.call().open_state.value().thread.value().tid, ann);
    EXPECT_TRUE(results.lock_waits.at(0).still_waiting);
    ASSERT_EQ(results.facts.blocked_threads.size(), 1U);
    EXPECT_EQ(results.facts.blocked_threads[0].call.value().xid, 1U);
}

TEST_F(Inline, TimeThatACheckpointLeftOutIsUnattributed) {
    read_call({.time = 0ms});
    thread_changed(ann, ThreadChanged::Kind::events_lost, 40ms);
    send_reply({.time = 41ms});
    EXPECT_EQ(run().call().phases, phases({{unattributed, 40ms}, {cpu, 1ms}}));
}

TEST_F(Inline, ThousandsOfPausesKeepExactPhasesAndFewWaits) {
    read_call({.time = 0ms});
    grind(0ms, 5000);
    send_reply({.time = 5s});
    const Call call = run(6s).call();
    EXPECT_EQ(call.phases, phases({{cpu, 2s}, {io, 2500ms}, {run_queue, 500ms}}));
    EXPECT_LT(call.waits.size(), 100U);
    Duration listed{};
    for (const Wait& pause : call.waits) listed += pause.duration;
    EXPECT_EQ(listed, 2500ms);
}

TEST_F(Inline, ACopyDoesNotCostALongCallItsPhases) {
    read_call({.time = 0ms});
    grind(0ms, 1000);
    read_call({.tid = bob, .time = 500ms});
    send_reply({.time = 1s});
    EXPECT_EQ(run(2s).call().phases, phases({{cpu, 400ms}, {io, 500ms}, {run_queue, 100ms}}));
}

TEST_F(Inline, TheSecondLongCallOfOneReadKeepsItsPhases) {
    read_call({.xid = 1, .time = 0ms});
    read_call({.xid = 2, .time = 0ms});
    grind(0ms, 1000);
    send_reply({.xid = 1, .time = 500ms});
    send_reply({.xid = 2, .time = 1s});
    EXPECT_EQ(run(2s).call(2).phases,
              phases({{worker_queue, 500ms}, {cpu, 200ms}, {io, 250ms}, {run_queue, 50ms}}));
}

TEST(Model, AReplyToACallFromBeforeTheTraceDoesNotMakeItHandOff) {
    Scenario scenario;
    scenario.send_reply({.xid = 9, .tid = bob, .time = -1ms});
    scenario.read_call({.time = 0ms});
    scenario.block({.kind = WaitKind::file_system, .from = 1ms});
    EXPECT_EQ(scenario.run(100ms).call().phases, phases({{cpu, 1ms}, {io, 99ms}}));
}

TEST(HandOff, AWorkerHasTheCallSinceItsLastIdleWaitOrReply) {
    Scenario scenario;
    scenario.idle(bob, -10ms, 3ms);
    scenario.read_call({.xid = 1, .arrived = 0ms, .time = 1ms});
    scenario.read_call({.xid = 2, .time = 2ms});
    scenario.block({.tid = bob, .kind = WaitKind::file_system, .from = 4ms, .to = 24ms});
    scenario.send_reply({.xid = 1, .tid = bob, .time = 25ms, .takes = 1ms});
    scenario.block({.tid = bob, .kind = WaitKind::mutex, .from = 27ms, .to = 37ms});
    scenario.send_reply({.xid = 2, .tid = bob, .time = 38ms});
    const Results results = scenario.run();
    EXPECT_EQ(results.call(1).phases,
              phases({{socket_queue, 1ms}, {worker_queue, 2ms}, {cpu, 2ms}, {io, 20ms}, {Phase::send, 1ms}}));
    EXPECT_EQ(results.call(2).phases, phases({{worker_queue, 24ms}, {cpu, 2ms}, {lock, 10ms}}));
    EXPECT_EQ(results.lock_waits.at(0).call.value().xid, 2U);
    EXPECT_EQ(results.facts.processes.at(0).model, ThreadModel::hand_off);
}

TEST(HandOff, AReplyBeforeTheEndOfItsRequestKeepsTheCallsStart) {
    Scenario scenario;
    scenario.idle(bob, -10ms, 3ms);
    scenario.read_call({.time = 1ms, .progress = RpcMessage::Progress::begun});
    scenario.send_reply({.tid = bob, .time = 5ms});
    EXPECT_EQ(scenario.run().call().phases, phases({{worker_queue, 2ms}, {cpu, 2ms}}));
}

TEST(HandOff, TheListenersLockWaitIsNotTheCalls) {
    Scenario scenario;
    scenario.idle(bob, -10ms, 1ms);
    scenario.read_call({.xid = 1, .time = 0ms});
    scenario.send_reply({.xid = 1, .tid = bob, .time = 2ms});
    scenario.idle(bob, 3ms, 11ms);
    scenario.read_call({.xid = 2, .time = 10ms});
    scenario.block({.kind = WaitKind::mutex, .from = 12ms, .to = 18ms});
    scenario.send_reply({.xid = 2, .tid = bob, .time = 20ms});
    const Results results = scenario.run();
    EXPECT_EQ(results.call(2).phases, phases({{worker_queue, 1ms}, {cpu, 9ms}}));
    EXPECT_FALSE(results.lock_waits.at(0).call);
}

}  // namespace
}  // namespace rpcscope::scenario

// Which messages are calls, which are copies, and how calls end.
#include "unit/correlate/scenario.h"

namespace rpcscope::scenario {
namespace {

using enum Phase;
using Progress = RpcMessage::Progress;

class Calls : public testing::Test, public Scenario {
  protected:
    Calls() { warm_up(ann); }

    /// Ann reads the call, and answers it 1 ms later.
    void serve(Message message) {
        read_call(message);
        message.time += 1ms;
        send_reply(message);
    }

    /// Ann reads the call, and goes idle 1 ms later without answering.
    void ignore(const Message& message, std::optional<Duration> woken = std::nullopt) {
        read_call(message);
        idle(ann, message.time + 1ms, woken);
    }
};

TEST_F(Calls, ARequestThatNeverEndsStaysInFlight) {
    read_call({.time = 0ms, .progress = Progress::begun});
    const Call call = run(200s).call();
    EXPECT_EQ(call.outcome, Outcome::open);
    EXPECT_EQ(call.phases, phases({{receive, 200s}}));
}

TEST_F(Calls, ACopyBeforeTheReplyContinuesTheCall) {
    read_call({.time = 0ms});
    block({.kind = WaitKind::file_system, .from = 1ms, .to = 99ms});
    read_call({.tid = bob, .time = 30ms});
    read_call({.tid = bob, .time = 60ms});
    send_reply({.time = 100ms});
    const Call call = run().call();
    EXPECT_EQ(call.resends, 2U);
    EXPECT_EQ(call.phases, phases({{cpu, 2ms}, {io, 98ms}}));
}

TEST_F(Calls, TheSilenceBeforeANecessaryCopyIsRetransmit) {
    ignore({.flow = udp(700), .time = 0ms}, 99ms);
    serve({.flow = udp(700), .time = 100ms});
    const Call call = run().call();
    EXPECT_EQ(call.resends, 1U);
    EXPECT_EQ(call.phases, phases({{cpu, 2ms}, {retransmit, 99ms}}));
}

TEST_F(Calls, ACopyAfterTheReplyIsReplayedWithItsOwnPhases) {
    serve({.time = 0ms});
    serve({.arrived = 8ms, .time = 10ms});
    const Results results = run();
    ASSERT_EQ(results.calls.size(), 2U);
    EXPECT_EQ(results.calls[0].outcome, Outcome::answered);
    EXPECT_EQ(results.calls[0].resends, 0U);
    EXPECT_EQ(results.calls[1].outcome, Outcome::replayed);
    EXPECT_EQ(results.calls[1].phases, phases({{socket_queue, 2ms}, {cpu, 1ms}}));
    ASSERT_EQ(results.retransmissions.size(), 1U);
    EXPECT_EQ(results.retransmissions[0].kind, Retransmission::Kind::duplicate_reply);
}

TEST_F(Calls, ACopyMustMatchProgramVersionAndProcedure) {
    serve({.time = 0ms});
    serve({.time = 10ms, .procedure = {.program = 100003, .version = 3, .number = 2}});
    serve({.time = 20ms, .procedure = {.program = 100003, .version = 2, .number = 2}});
    serve({.time = 30ms, .procedure = {.program = 100005, .version = 2, .number = 2}});
    EXPECT_EQ(run().count(Outcome::answered), 4);
}

TEST_F(Calls, TheSameXidOnTwoLiveConnectionsIsTwoCalls) {
    read_call({.time = 0ms});
    read_call({.tid = bob, .flow = tcp(2, 902), .time = 1ms});
    send_reply({.tid = bob, .flow = tcp(2, 902), .time = 3ms});
    send_reply({.time = 7ms});
    const Results results = run();
    ASSERT_EQ(results.count(Outcome::answered), 2);
    for (const Call& call : results.calls) {
        EXPECT_EQ(call.resends, 0U);
        EXPECT_EQ(call.total(), call.id.flow.socket == 2 ? 2ms : 7ms);
    }
}

TEST_F(Calls, TheSameXidFromAnotherUdpPortIsAnotherCall) {
    serve({.flow = udp(700), .time = 0ms});
    serve({.flow = udp(701), .time = 10ms});
    EXPECT_EQ(run().count(Outcome::answered), 2);
}

TEST_F(Calls, ARetryFromAnyPortContinuesACallWhoseConnectionClosed) {
    ignore({.time = 0ms}, 99ms);
    close(50ms);
    serve({.flow = tcp(2, 902), .time = 100ms});
    const Call call = run().call();
    EXPECT_EQ(call.outcome, Outcome::answered);
    EXPECT_EQ(call.resends, 1U);
    EXPECT_EQ(call.total(), 101ms);
}

TEST_F(Calls, InACaptureARetryDoesNotContinueACallThatHasExpired) {
    source = SourceKind::capture;
    read_call({.time = 0ms});
    close(50ms);
    serve({.flow = tcp(2, 902), .time = 200s});
    const Results results = run(201s);
    ASSERT_EQ(results.calls.size(), 2U);
    EXPECT_EQ(results.calls[0].outcome, Outcome::unanswered);
    EXPECT_EQ(results.calls[1].outcome, Outcome::answered);
    EXPECT_EQ(results.calls[1].total(), 1ms);
}

TEST_F(Calls, AnotherAddressDoesNotContinueACallWhoseConnectionClosed) {
    ignore({.time = 0ms}, 99ms);
    close(50ms);
    serve({.flow = tcp(2, 901, 8), .time = 100ms});
    const Results results = run();
    EXPECT_EQ(results.count(Outcome::answered), 1);
    EXPECT_EQ(results.count(Outcome::unanswered), 1);
}

TEST_F(Calls, AfterAnAnswerAndAReconnectOnlyTheSamePortReplays) {
    serve({.time = 0ms});
    close(5ms);
    serve({.flow = tcp(2, 901), .time = 10ms});
    serve({.flow = tcp(3, 903), .time = 20ms});
    const Results results = run();
    ASSERT_EQ(results.calls.size(), 3U);
    EXPECT_EQ(results.calls[1].outcome, Outcome::replayed);
    EXPECT_EQ(results.calls[2].outcome, Outcome::answered);
}

TEST_F(Calls, ASlotRepeatedUnderAnotherXidIsACopy) {
    read_call({.xid = 1, .time = 0ms, .procedure = compound, .slot = 7});
    read_call({.xid = 2, .tid = bob, .time = 10ms, .procedure = compound, .slot = 7});
    send_reply({.xid = 2, .tid = bob, .time = 11ms, .sequence_failed = true});
    send_reply({.xid = 1, .time = 20ms});
    serve({.xid = 3, .time = 30ms, .procedure = compound, .slot = 7});
    const Results results = run();
    EXPECT_EQ(results.calls.size(), 2U);
    EXPECT_EQ(results.call(1).resends, 1U);
    EXPECT_EQ(results.call(1).phases, phases({{cpu, 20ms}}));
    EXPECT_EQ(results.call(3).outcome, Outcome::replayed);
}

TEST_F(Calls, ASlotWhoseSequenceFailedCanBeUsedAgain) {
    serve({.xid = 1, .time = 0ms, .procedure = compound, .slot = 7, .sequence_failed = true});
    serve({.xid = 2, .time = 10ms, .procedure = compound, .slot = 7});
    EXPECT_EQ(run().count(Outcome::answered), 2);
}

TEST_F(Calls, AStrayReplyIsADuplicateOrUnmatched) {
    serve({.time = 0ms});
    send_reply({.time = 5ms});
    send_reply({.xid = 2, .time = 6ms});
    const Results results = run();
    EXPECT_EQ(results.calls.size(), 1U);
    EXPECT_EQ(results.retransmissions.size(), 1U);
    EXPECT_EQ(results.facts.missed[Miss::unmatched_replies], 1U);
}

TEST_F(Calls, AReplyBeforeTheCallsLastByteMakesNoCopy) {
    read_call({.time = 0ms, .progress = Progress::begun});
    send_reply({.time = 1ms});
    read_call({.began = 0ms, .time = 2ms, .progress = Progress::finished});
    EXPECT_EQ(run().call().outcome, Outcome::answered);
}

TEST_F(Calls, TheBackChannelHasItsOwnXids) {
    read_call({.time = 0ms});
    send_call({.tid = bob, .time = 1ms});
    read_reply({.tid = bob, .time = 4ms});
    send_reply({.time = 9ms});
    const Results results = run();
    ASSERT_EQ(results.count(Outcome::answered), 2);
    for (const Call& call : results.calls) EXPECT_EQ(call.total(), call.id.role == Role::client ? 3ms : 9ms);
}

TEST_F(Calls, AClientsCallRunsFromFirstByteSentToLastByteRead) {
    send_call({.time = 0ms, .takes = 1ms});
    send_call({.time = 10ms});
    read_reply({.arrived = 20ms, .time = 22ms, .progress = Progress::begun});
    read_reply({.arrived = 20ms, .began = 22ms, .time = 27ms, .progress = Progress::finished});
    const Call call = run().call();
    EXPECT_EQ(call.resends, 1U);
    EXPECT_EQ(call.phases,
              phases({{Phase::send, 1ms}, {downstream, 19ms}, {socket_queue, 2ms}, {receive, 5ms}}));
}

TEST_F(Calls, AClientsCallEndsAtItsReplyEvenIfTheSendReturnsLater) {
    send_call({.time = 0ms, .takes = 50ms, .run_queue = 49ms});
    read_reply({.tid = bob, .time = 2ms});
    EXPECT_EQ(run().call().total(), 2ms);
}

TEST_F(Calls, ACallEndsUnansweredWhenItsConnectionCloses) {
    ignore({.time = 0ms});
    close(50ms);
    const Call call = run().call();
    EXPECT_EQ(call.outcome, Outcome::unanswered);
    EXPECT_EQ(call.phases, phases({{cpu, 1ms}, {unattributed, 49ms}}));
}

TEST_F(Calls, AConnectionThatDiesMidRecordLeavesNoCall) {
    read_call({.time = 0ms, .progress = Progress::begun});
    close(50ms);
    EXPECT_TRUE(run().calls.empty());
}

TEST_F(Calls, TwoMinutesOfSilenceEndACall) {
    ignore({.time = 0ms});
    EXPECT_EQ(run(119s).call().outcome, Outcome::open);
    EXPECT_EQ(run(130s).call().outcome, Outcome::unanswered);
}

TEST_F(Calls, ACallWhoseWorkerIsBlockedOutlastsTheSilence) {
    read_call({.time = 0ms});
    block({.kind = WaitKind::file_system, .from = 1ms, .to = 300s});
    send_reply({.time = 300s});
    EXPECT_EQ(run(301s).call().phases, phases({{cpu, 1ms}, {io, 300s - 1ms}}));
}

TEST_F(Calls, ACallWhoseReplyMayBeLostIsLeftOutAndCounted) {
    read_call({.time = 0ms});
    lose_events(ann, 5ms);
    idle(ann, 5ms);
    const Results results = run();
    EXPECT_TRUE(results.calls.empty());
    EXPECT_EQ(results.facts.missed[Miss::uncertain_calls], 1U);
    EXPECT_EQ(results.facts.missed[Miss::lost_events], 1U);
}

TEST_F(Calls, AWaitAfterAThreadsLostEventsDoesNotProveItsCallOpen) {
    read_call({.time = 0ms});
    // Its reply, and the read of the call that it is now blocked for.
    lose_events(ann, 5ms);
    block({.kind = WaitKind::file_system, .from = 5ms});
    EXPECT_EQ(run().count(Outcome::open), 0);
}

TEST_F(Calls, AGapInTheRepliesLeavesOutOnlyThatConnectionsCalls) {
    ignore({.xid = 1, .time = 0ms}, 2ms);
    ignore({.xid = 2, .flow = tcp(2, 902), .time = 3ms});
    connection_event(ConnectionEvent::Kind::gap, 10ms);
    const Results results = run();
    EXPECT_EQ(results.calls.size(), 1U);
    EXPECT_EQ(results.call(2).outcome, Outcome::open);
    EXPECT_EQ(results.facts.missed[Miss::uncertain_calls], 1U);
}

TEST_F(Calls, ACallFoundBySearchingCountsOnlyOnceAReplyConfirmsThePlace) {
    ignore({.xid = 1, .flow = tcp(2, 902), .time = 0ms, .anchored = false}, 5ms);
    serve({.xid = 2, .time = 10ms, .anchored = false});
    ignore({.xid = 3, .time = 20ms, .anchored = false});
    const Results results = run();
    EXPECT_EQ(results.calls.size(), 2U);
    EXPECT_EQ(results.call(2).outcome, Outcome::answered);
    EXPECT_EQ(results.call(3).outcome, Outcome::open);
    EXPECT_EQ(results.facts.missed[Miss::unconfirmed_calls], 1U);
}

TEST_F(Calls, ProcessesThatHaveExitedMakeRoomForNewOnes) {
    constexpr std::uint32_t first = 1000, last = 6000, places_each = 8;
    for (std::uint32_t other = first; other <= last; ++other) {
        const Time time = at(other * 10us);
        events.emplace_back(ProcessNamed{time, other, "restarted"});
        for (std::uint32_t place = 0; place < places_each; ++place)
            events.emplace_back(ThreadBlocked{
                .time = time, .pid = other, .tid = other, .place = other * places_each + place});
        events.emplace_back(ProcessExited{time, other});
    }
    const TraceFacts facts = run().facts;
    EXPECT_EQ(facts.processes.front().pid, pid);
    EXPECT_EQ(facts.processes.back().pid, last);
    // Only names were forgotten: no place went without an entry.
    EXPECT_EQ(facts.processes.size() + facts.missed[Miss::table_overflows], 1 + (last - first + 1));
}

TEST_F(Calls, AFullTableEvictsAndCountsButKeepsACallThatIsBeingWorkedOn) {
    constexpr std::uint32_t sent = 150'000;
    read_call({.xid = 0, .tid = bob, .time = 0ms});
    block({.tid = bob, .kind = WaitKind::file_system, .from = 0ms});
    for (std::uint32_t xid = 1; xid < sent; ++xid) read_call({.xid = xid, .time = xid * 1us});
    const Results results = run();
    EXPECT_GT(results.facts.missed[Miss::evicted_calls], 0U);
    EXPECT_EQ(results.calls.size() + results.facts.missed[Miss::evicted_calls], sent);
    EXPECT_EQ(results.call(0).phases, phases({{io, 1s}}));
}

}  // namespace
}  // namespace rpcscope::scenario

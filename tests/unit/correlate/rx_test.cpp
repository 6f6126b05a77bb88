#include <gtest/gtest.h>
#include <malloc.h>

#include <random>

#include "unit/correlate/scenario.h"

namespace rpcscope::scenario {
namespace {

constexpr std::uint32_t listener = cat;
constexpr std::uint32_t timer = bob;
constexpr std::uint32_t worker = ann;
constexpr Procedure fetch{.protocol = Protocol::rx, .program = 1, .number = 65537};

struct Envelope {
    std::uint32_t cid = 4;
    std::uint32_t call = 1;
    std::uint32_t serial = 1;
    std::uint32_t tid = listener;
    Duration time{};
};

RxMessage served(Direction direction, const Envelope& header, const decltype(RxPacket::body)& body) {
    const Time time = at(header.time);
    const bool inbound = direction == Direction::inbound;
    return {.time = time,
            .transfer = rx_transfer(direction, header.tid, time),
            .packet = {9, header.cid, header.call, header.serial, inbound, body},
            .known_service = true};
}

RxData data(std::uint32_t sequence, bool last) {
    return {.sequence = sequence, .last = last, .bytes = 1000, .procedure = fetch};
}

class Rx : public testing::Test, public Scenario {
  protected:
    void receive(const Envelope& header, const decltype(RxPacket::body)& body) {
        events.emplace_back(served(Direction::inbound, header, body));
    }

    void send(const Envelope& header, const decltype(RxPacket::body)& body) {
        events.emplace_back(served(Direction::outbound, header, body));
    }

    void wake_worker(Duration time) {
        events.emplace_back(FutexWake{.time = at(time), .pid = pid, .tid = listener, .woken_tid = worker});
    }

    /// A request at 0, and 1 ms of work that ends in a reply of two packets.
    void request_and_reply(std::uint32_t first_serial) {
        receive({}, data(1, true));
        wake_worker(0ms);
        idle(worker, -500ms, 0ms);
        send({.serial = first_serial, .tid = worker, .time = 1ms}, data(1, false));
        send({.serial = first_serial + 1, .tid = worker, .time = 1ms}, data(2, true));
        idle(worker, 2ms);
    }

    /// The same, but only the first packet is sent, with serial 10.
    void request_and_start_of_reply() {
        receive({}, data(1, true));
        wake_worker(0ms);
        idle(worker, -500ms, 0ms);
        send({.serial = 10, .tid = worker, .time = 1ms}, data(1, false));
        idle(worker, 2ms);
    }
};

TEST_F(Rx, ASilenceBeforeANeededResendIsRetransmitEvenAsSerialsWrap) {
    request_and_reply(0xfffffffe);
    receive({.serial = 2, .time = 3ms}, RxAck{.first_packet = 2, .echoed_serial = 0xfffffffe});
    send({.serial = 1, .tid = timer, .time = 301ms}, data(2, true));
    receive({.serial = 3, .time = 305ms}, RxAck{.first_packet = 3, .echoed_serial = 1});
    const Call call = run().call(0);
    EXPECT_EQ(call.outcome, Outcome::answered);
    EXPECT_EQ(call.phases, phases({{Phase::cpu, 1ms}, {Phase::retransmit, 300ms}}));
    EXPECT_EQ(call.rx.value().resends_sent, 1U);
    EXPECT_EQ(call.rx.value().resends_spurious, 0U);
    EXPECT_EQ(call.reply_bytes, 2000U);
    EXPECT_EQ(call.round_trips.min, 2ms);
    EXPECT_EQ(call.round_trips.max, 4ms);
}

TEST_F(Rx, TheSameLongSilenceManyTimesOverDoesNotWrap) {
    request_and_start_of_reply();
    for (std::uint32_t sequence = 2; sequence < 22; ++sequence) {
        send({.serial = 10 + sequence, .tid = timer, .time = 3ms}, data(sequence, false));
        std::get<RxMessage>(events.back()).transfer.last_entered += std::chrono::years(17);
    }
    const Call call = run().call(0);
    EXPECT_GT(call.phases[Phase::send], Duration{});
    EXPECT_EQ(call.held_by_peer, call.phases[Phase::send]);
}

TEST_F(Rx, ASilenceBeforeANeedlessResendIsSend) {
    const std::array proofs{RxAck{.reason = RxAck::Reason::duplicate, .first_packet = 3, .echoed_serial = 12},
                            RxAck{.first_packet = 3, .echoed_serial = 11}};
    for (const RxAck& proof : proofs) {
        events.clear();
        request_and_reply(10);
        send({.serial = 12, .tid = timer, .time = 301ms}, data(2, true));
        receive({.serial = 2, .time = 305ms}, proof);
        const Call call = run().call(0);
        EXPECT_EQ(call.phases, phases({{Phase::cpu, 1ms}, {Phase::send, 300ms}}));
        EXPECT_EQ(call.rx.value().resends_spurious, 1U);
        EXPECT_EQ(call.held_by_peer, 300ms);
    }
}

TEST_F(Rx, ASerialThatTheAnswerToAResendSkipsIsALostAckUnlessItTurnsUp) {
    const RxAck duplicate{.reason = RxAck::Reason::duplicate, .first_packet = 2, .echoed_serial = 12};
    request_and_reply(10);
    send({.serial = 12, .tid = timer, .time = 301ms}, data(1, false));
    receive({.serial = 3, .time = 305ms}, duplicate);
    EXPECT_EQ(run().call(0).phases[Phase::retransmit], 300ms);

    receive({.serial = 2, .time = 306ms}, RxAck{.first_packet = 3, .echoed_serial = 11});
    EXPECT_EQ(run().call(0).phases, phases({{Phase::cpu, 1ms}, {Phase::send, 300ms}}));
}

TEST_F(Rx, ASilenceThatThePeerEndsIsNoLossWhateverSerialComesNext) {
    request_and_start_of_reply();
    receive({.serial = 2, .time = 401ms}, RxAck{.first_packet = 2, .echoed_serial = 10});
    send({.serial = 11, .time = 401ms}, data(2, true));
    receive({.serial = 4, .time = 402ms}, RxAck{.first_packet = 3, .echoed_serial = 11});
    const Call call = run().call(0);
    EXPECT_EQ(call.phases, phases({{Phase::cpu, 1ms}, {Phase::send, 400ms}}));
    EXPECT_EQ(call.held_by_peer, 400ms);
}

TEST_F(Rx, APeerWhoseAckLayUnreadIsNotSlow) {
    request_and_start_of_reply();
    block({.tid = listener, .kind = WaitKind::mutex, .place = 7, .address = 0xa0, .from = 1ms, .to = 400ms});
    receive({.serial = 2, .time = 401ms}, RxAck{.first_packet = 2, .echoed_serial = 10});
    std::get<RxMessage>(events.back()).transfer.first_arrived = at(1ms);
    send({.serial = 11, .time = 401ms}, data(2, true));
    const Call call = run().call(0);
    EXPECT_EQ(call.held_by_peer, 0ms);
    EXPECT_EQ(call.blockers.at(0).thread->doing, Phase::lock);
}

TEST_F(Rx, ASilenceAfterEverythingIsAcknowledgedIsTheServers) {
    request_and_start_of_reply();
    receive({.serial = 2, .time = 3ms}, RxAck{.first_packet = 2, .echoed_serial = 10});
    send({.serial = 11, .tid = timer, .time = 503ms}, data(2, true));
    EXPECT_EQ(run().call(0).held_by_peer, 2ms);
}

TEST_F(Rx, APingBetweenALossAndItsResendHidesNothing) {
    receive({}, data(1, false));
    wake_worker(0ms);
    idle(worker, -500ms, 0ms);
    block({.tid = worker, .from = 1ms, .to = 900ms});
    receive({.serial = 3, .time = 400ms}, RxAck{.reason = RxAck::Reason::ping, .first_packet = 1});
    receive({.serial = 4, .time = 900ms}, data(2, true));
    wake_worker(900ms);
    std::stable_partition(events.begin(), events.end(),
                          [](const Event& event) { return !std::holds_alternative<ThreadResumed>(event); });
    send({.serial = 10, .tid = worker, .time = 901ms}, data(1, true));
    const Call call = run().call(0);
    EXPECT_EQ(call.phases[Phase::retransmit], 899ms);
    EXPECT_EQ(call.inbound_loss, 899ms);
    EXPECT_LE(call.held_by_peer, 1ms);
}

TEST_F(Rx, AResendWhoseAckWasAlreadyInTheSocketIsNeedless) {
    request_and_reply(10);
    send({.serial = 12, .tid = timer, .time = 301ms}, data(2, true));
    receive({.serial = 2, .time = 302ms}, RxAck{.reason = RxAck::Reason::delay, .first_packet = 3});
    std::get<RxMessage>(events.back()).transfer.first_arrived = at(300ms);
    EXPECT_EQ(run().call(0).rx.value().resends_spurious, 1U);
}

TEST_F(Rx, TheSameSerialAgainIsNoResend) {
    request_and_reply(10);
    send({.serial = 11, .tid = timer, .time = 3ms}, data(2, true));
    EXPECT_EQ(run().call(0).resends, 0U);
}

TEST_F(Rx, AServerThatNeverResendsWhatTheClientLacksOwesTheNextPacket) {
    request_and_reply(10);
    receive({.serial = 2, .time = 3ms},
            RxAck{RxAck::Reason::out_of_sequence, 2, /*first_packet=*/1, /*echoed_serial=*/11, 0b10});
    const Call call = run(130s).call(0);
    EXPECT_EQ(call.outcome, Outcome::unanswered);
    EXPECT_EQ(call.rx.value().owed_by, Role::server);
}

TEST_F(Rx, AClientThatStopsInTheMiddleOfItsRequestOwesTheNextPacket) {
    receive({}, data(1, false));
    const Call call = run(130s).call(0);
    EXPECT_EQ(call.outcome, Outcome::unanswered);
    EXPECT_EQ(call.rx.value().owed_by, Role::client);
}

TEST_F(Rx, ACallbackToADeadClientEndsWhenItsCallerGoesOn) {
    receive({}, data(1, true));
    send({.cid = 8, .tid = worker, .time = 1ms}, data(1, true));
    std::get<RxMessage>(events.back()).packet.from_client = true;
    send({.tid = worker, .time = 501ms}, data(1, true));
    const Results results = run(10s);
    const auto callback =
        std::ranges::find(results.calls, Role::client, [](const Call& call) { return call.id.role; });
    ASSERT_NE(callback, results.calls.end());
    EXPECT_EQ(callback->outcome, Outcome::unanswered);
    EXPECT_EQ(callback->total(), 500ms);
}

TEST_F(Rx, AWaitForTheOneDeadClientAmongManyNamesIt) {
    constexpr std::uint32_t holders = 100;
    receive({}, data(1, true));
    wake_worker(0ms);
    idle(worker, -500ms, 0ms);
    for (std::uint32_t index = 1; index <= holders; ++index) {
        const auto with_holder = [&](bool from_client) {
            auto& message = std::get<RxMessage>(events.back());
            message.packet.from_client = from_client;
            message.transfer.flow.peer = endpoint(100 + index, 7001);
        };
        send({.cid = 4 + 4 * index, .tid = worker, .time = 1ms}, data(1, true));
        with_holder(true);
        if (index == holders) break;
        receive({.cid = 4 + 4 * index, .time = 2ms}, data(1, true));
        with_holder(false);
    }
    block({.tid = worker, .from = 3ms, .to = 503ms});
    send({.tid = worker, .time = 504ms}, data(1, true));
    const Results results = run(10s);
    const auto store =
        std::ranges::find(results.calls, Role::server, [](const Call& call) { return call.id.role; });
    ASSERT_NE(store, results.calls.end());
    EXPECT_EQ(store->phases[Phase::downstream], 500ms);
    EXPECT_EQ(store->waits.at(0).awaited->flow.peer, endpoint(100 + holders, 7001));
}

TEST_F(Rx, APacketThatWasNotSeenCostsALongRequestOnlyItself) {
    constexpr std::uint32_t packets = 3000;
    for (std::uint32_t sequence = 1; sequence <= packets; ++sequence) {
        const Envelope header{.serial = sequence, .time = sequence * 10us};
        if (sequence != 5) receive(header, data(sequence, sequence == packets));
        if (sequence % 16 == 0) send(header, RxAck{.first_packet = sequence + 1});
    }
    send({.serial = packets + 1, .tid = worker, .time = 40ms}, data(1, true));
    const Results results = run();
    EXPECT_EQ(results.call(0).request_bytes, (packets - 1) * 1000);
    EXPECT_EQ(results.facts.missed[Miss::resyncs], 1U);
}

TEST_F(Rx, PacketsThatWereOnTheirWayAtAnAbortAreNoResends) {
    receive({}, data(1, false));
    send({.tid = worker, .time = 1ms}, RxAbort{13});
    for (std::uint32_t sequence = 2; sequence <= 8; ++sequence)
        receive({.serial = sequence, .time = 2ms}, data(sequence, false));
    EXPECT_TRUE(run().retransmissions.empty());
    receive({.serial = 9, .time = 300ms}, data(8, false));
    EXPECT_EQ(run().retransmissions.size(), 1U);
}

TEST_F(Rx, CallsOfBothProtocolsEndWithTheirProcess) {
    receive({}, data(1, true));
    read_call({.flow = udp(900), .time = 0ms});
    events.emplace_back(ProcessExited{at(40ms), pid});
    const Results results = run(10s);
    ASSERT_EQ(results.count(Outcome::unanswered), 2);
    for (const Call& call : results.calls) EXPECT_EQ(call.total(), 40ms);
}

TEST_F(Rx, AWorkerThatHasNotRepliedYetCanHoldALock) {
    receive({}, data(1, true));
    wake_worker(0ms);
    idle(worker, -500ms, 0ms);
    receive({.cid = 8, .time = 1ms}, data(1, true));
    events.emplace_back(FutexWake{.time = at(1ms), .pid = pid, .tid = listener, .woken_tid = bob});
    idle(bob, -500ms, 1ms);
    block({.tid = bob, .address = 0x1000, .from = 2ms, .to = 52ms});
    std::get<ThreadResumed>(events.back()).waker_tid = worker;
    send({.cid = 8, .tid = bob, .time = 53ms}, data(1, true));
    EXPECT_EQ(run().calls.back().phases, phases({{Phase::cpu, 2ms}, {Phase::lock, 50ms}}));
}

TEST_F(Rx, ABackgroundThreadsManyWaitsDoNotCostAWorkersWaitItsCall) {
    receive({}, data(1, true));
    wake_worker(0ms);
    idle(worker, -500ms, 0ms);
    block({.tid = worker, .kind = WaitKind::mutex, .address = 0x1000, .from = 1ms, .to = 2ms});
    for (Duration time = 10ms; time < 210ms; time += 10us)
        block({.tid = timer, .kind = WaitKind::mutex, .address = 0x2000, .from = time, .to = time + 5us});
    for (Duration time = 0ms; time < 300ms; time += 10ms) events.emplace_back(Tick{at(time)});
    send({.tid = worker, .time = 300ms}, data(1, true));
    const Results results = run();
    EXPECT_EQ(results.lock_waits.size(), 20'001U);
    for (const LockWait& wait : results.lock_waits)
        ASSERT_EQ(wait.call.has_value(), wait.waiter.tid == worker);
}

TEST_F(Rx, InventedConnectionsAreEvictedAndCountedAndSpareARealCall) {
    receive({}, data(1, true));
    send({.tid = worker, .time = 1ms}, data(1, false));
    constexpr std::uint32_t invented = 40000;
    for (std::uint32_t index = 0; index < invented; ++index) {
        receive({.cid = 8 + 4 * index, .time = 2ms + index * 1us}, data(1, false));
    }
    send({.serial = 2, .tid = worker, .time = 100ms}, data(2, true));
    const Results results = run();
    EXPECT_EQ(results.count(Outcome::answered), 1);
    EXPECT_LE(results.count(Outcome::open), 16384);
    EXPECT_EQ(results.count(Outcome::open) + results.facts.missed[Miss::evicted_calls], invented);
}

TEST_F(Rx, RandomPacketsOnOtherConnectionsChangeNothing) {
    request_and_reply(10);
    receive({.serial = 2, .time = 400ms}, RxAck{.first_packet = 3, .echoed_serial = 11});
    std::mt19937 random(7);
    const auto number = [&] {
        return static_cast<std::uint32_t>(random() % 4 == 0 ? random() : random() % 6);
    };
    for (int step = 0; step < 20000; ++step) {
        const Envelope header{8 + number() % 16, number(), number(), random() % 2 == 0 ? listener : timer,
                              step * 20us};
        const std::array<decltype(RxPacket::body), 4> bodies{
            RxData{number(), static_cast<std::uint16_t>(1 + random() % 3), random() % 2 == 0, 100, fetch},
            RxAck{static_cast<RxAck::Reason>(1 + random() % 9), static_cast<std::uint8_t>(number()), number(),
                  number(), random()},
            RxAbort{1}, static_cast<RxSignal>(random() % 4)};
        RxMessage message = served(static_cast<Direction>(random() % 2), header, bodies.at(random() % 4));
        message.packet.from_client = random() % 2 == 0;
        events.emplace_back(message);
    }
    const Results results = run();
    for (const Call& call : results.calls) {
        for (const Phase phase : all_phases) ASSERT_GE(call.phases[phase], 0ms);
    }
    const auto real =
        std::ranges::find(results.calls, 4U, [](const Call& call) { return call.rx.value().cid; });
    ASSERT_NE(real, results.calls.end());
    EXPECT_EQ(real->outcome, Outcome::answered);
    EXPECT_EQ(real->phases, phases({{Phase::cpu, 1ms}}));
}

TEST(RxMemory, ALongTransferNeedsNoMoreThanAShortOne) {
    Results results;
    Correlator correlator(results);
    correlator.on_event(TraceStarted{.time = at(0ms)});
    correlator.on_event(served(Direction::inbound, {}, data(1, true)));
    constexpr std::uint32_t packets = 300000;
    std::size_t early = 0;
    for (std::uint32_t sequence = 1; sequence <= packets; ++sequence) {
        const Duration time = sequence * 10us;
        for (const std::uint32_t serial : {2 * sequence, 2 * sequence + 1}) {
            correlator.on_event(served(Direction::outbound, {.serial = serial, .tid = worker, .time = time},
                                       data(sequence, false)));
        }
        correlator.on_event(ThreadChanged{.time = at(time + 1us), .pid = pid, .tid = worker});
        correlator.on_event(ThreadResumed{.time = at(time + 2us), .pid = pid, .tid = worker});
        if (sequence == packets / 10) early = mallinfo2().uordblks;
    }
    EXPECT_LE(mallinfo2().uordblks, early + 65536);
    correlator.on_event(Tick{at(packets * 10us)});
    correlator.finish();
    EXPECT_EQ(results.call(0).rx.value().resends_sent, packets);
}

}  // namespace
}  // namespace rpcscope::scenario

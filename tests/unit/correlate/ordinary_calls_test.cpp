// One event for an ordinary call must say what the events that it stands for do.
#include <random>

#include "unit/correlate/scenario.h"

namespace rpcscope::scenario {
namespace {

constexpr std::uint64_t pool_lock = 0xa0;

OrdinaryCall ordinary_call(std::uint32_t xid, Duration read) {
    return {.time = at(read + 20us),
            .pid = pid,
            .tid = ann,
            .flow = usual_flow,
            .call = {.xid = xid, .procedure = getattr},
            .reply = {.xid = xid, .status = {Status::Table::nfs3}},
            .request_bytes = 100,
            .reply_bytes = 60,
            .first_arrived = at(read - 50us),
            .last_arrived = at(read - 50us),
            .first_read = at(read),
            .last_read = at(read),
            .taken_up = at(read),
            .sent = at(read + 30us)};
}

TEST(OrdinaryCallEvents, GiveTheSameRecordsAsTheirMessagesAndPauses) {
    std::mt19937 random(1);
    const auto some = [&] { return (1 + random() % 50) * 1us; };
    Scenario summed;
    Scenario spelt_out;
    Duration now{};
    for (std::uint32_t xid = 1; xid <= 200; ++xid) {
        OrdinaryCall call = ordinary_call(xid, now);
        call.first_arrived = at(now += some());
        const Duration woken = now += some();
        spelt_out.preempt(ann, woken, now += some());
        call.reader_runnable = now - woken;
        call.first_read = at(now += some());
        call.last_arrived = at(now += some());
        call.taken_up = call.last_read = at(now += some());
        const Duration preempted = now += some();
        spelt_out.preempt(ann, preempted, now += some());
        call.run_queue = now - preempted;
        call.time = at(now += some());
        call.send_run_queue = some();
        call.sent = at(now += call.send_run_queue + some());
        call.round_trip = some();
        summed.events.emplace_back(call);

        RpcMessage begun = request_of(call);
        begun.progress = RpcMessage::Progress::begun;
        begun.time = begun.transfer.last_entered = begun.transfer.last_returned = call.first_read;
        RpcMessage finished = request_of(call);
        finished.progress = RpcMessage::Progress::finished;
        spelt_out.events.insert(spelt_out.events.end(), {begun, finished, reply_of(call)});
    }
    const Results expected = spelt_out.run();
    const Results results = summed.run();
    ASSERT_EQ(results.calls.size(), 200U);
    for (const Call& call : results.calls) {
        const auto figures = [](const Call& any) {
            return std::tuple(any.id.serial, any.start, any.outcome, any.status, any.request_bytes,
                              any.reply_bytes, any.reader_runnable, any.held_by_peer, any.round_trips.sum);
        };
        EXPECT_EQ(call.phases, expected.call(call.id.xid).phases);
        EXPECT_TRUE(figures(call) == figures(expected.call(call.id.xid))) << call.id.xid;
    }
}

TEST(OrdinaryCallEvents, AreStillKnownAsCopies) {
    Scenario server;
    server.events = {ordinary_call(1, 0ms), ordinary_call(1, 1ms), ordinary_call(2, 3ms)};
    server.read_call({.xid = 2, .tid = bob, .time = 2ms});
    const Results results = server.run();
    EXPECT_EQ(results.count(Outcome::replayed), 1);
    EXPECT_EQ(results.call(2).outcome, Outcome::answered);
    EXPECT_EQ(results.call(2).resends, 1U);
}

TEST(OrdinaryCallEvents, LeaveTheConnectionsNextCallAloneWhileItIsBeingRead) {
    Scenario server;
    server.events = {ordinary_call(1, 0ms), ordinary_call(1, 1ms)};
    server.read_call({.xid = 2, .tid = bob, .time = 1010us, .progress = RpcMessage::Progress::begun});
    server.read_call(
        {.xid = 2, .tid = bob, .began = 1010us, .time = 2ms, .progress = RpcMessage::Progress::finished});
    server.send_reply({.xid = 2, .tid = bob, .time = 3ms});
    const Results results = server.run();
    EXPECT_EQ(results.call(2).start, at(1010us));
    EXPECT_EQ(results.facts.missed[Miss::uncertain_calls], 0U);
}

TEST(OrdinaryCallEvents, KeepLockTotalsExactAndChargeTheCallThatWaited) {
    Scenario server;
    const ThreadBlocked first{
        .time = at(0ms), .pid = pid, .tid = ann, .kind = WaitKind::mutex, .place = 7, .address = pool_lock};
    OrdinaryCall call = ordinary_call(1, 1ms);
    call.reader_lock_wait = 30us;
    call.reader_lock = pool_lock;
    call.reader_lock_place = first.place;
    server.events = {BriefLockWaits{at(0ms), first, 5, 400us, 300us}, call};

    const Results results = server.run();
    ASSERT_EQ(results.lock_waits.size(), 2U);
    EXPECT_EQ(std::pair(results.lock_waits[0].wait.count, results.lock_waits[0].wait.duration),
              std::pair(1U, Duration(300us)));
    EXPECT_EQ(std::pair(results.lock_waits[1].wait.count, results.lock_waits[1].wait.duration),
              std::pair(4U, Duration(100us)));
    ASSERT_EQ(results.call().waits.size(), 1U);
    const Wait& wait = results.call().waits[0];
    EXPECT_EQ(std::tuple(wait.phase, wait.duration, wait.lock->address),
              std::tuple(Phase::socket_queue, Duration(30us), pool_lock));
}

TEST(AnsweredCallsTable, TellsNeighbouringXidsApartWhicheverByteCounts) {
    for (const std::uint32_t step : {1U, 1U << 24U, 0x9e3779b9U}) {
        AnsweredCalls answered;
        for (std::uint32_t index = 0; index < 200; index += 2)
            answered.add({1, index * step}, index % 4 == 0 ? getattr : compound);
        for (std::uint32_t index = 0; index < 200; ++index) {
            const Procedure* found = answered.find({1, index * step});
            ASSERT_EQ(found != nullptr, index % 2 == 0) << index;
            EXPECT_TRUE(found == nullptr || *found == (index % 4 == 0 ? getattr : compound));
            EXPECT_EQ(answered.find({2, index * step}), nullptr);
        }
    }
}

}  // namespace
}  // namespace rpcscope::scenario

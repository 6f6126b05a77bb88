#include "report/diagnose/findings.h"

#include <gmock/gmock.h>

#include "report/aggregate/aggregate.h"
#include "unit/report/sample_calls.h"

namespace rpcscope {
namespace {

using namespace samples;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::uint64_t mebibyte = 1 << 20;

Call waiting(const Procedure& procedure, const Wait& wait) {
    Call waiter = call(procedure, {{Phase::cpu, 20us}, {wait.phase, wait.duration}});
    waiter.waits = {wait};
    return waiter;
}

Call still_open(Call call, const OpenState& state) {
    call.outcome = Outcome::open;
    call.open_state = state;
    return call;
}

Wait callback_wait(Duration duration) {
    const CallRef callback{.serial = 900,
                           .role = Role::client,
                           .flow = flow_from("192.0.2.99"),
                           .procedure = getattr3,
                           .xid = 5};
    return {.phase = Phase::downstream,
            .duration = duration,
            .awaited = std::make_shared<const CallRef>(callback)};
}

class Findings : public testing::Test {
  protected:
    Findings() { add(call(getattr3, 100us), 1000); }

    void add(Call call, int copies = 1) {
        for (int copy = 0; copy < copies; ++copy) {
            call.id.serial = ++serial;
            builder.on_call(call);
        }
    }

    std::vector<std::string> ids() {
        found = builder.build(end).findings;
        std::vector<std::string> ids;
        ids.reserve(found.size());
        for (const Finding& finding : found) ids.push_back(finding.id);
        return ids;
    }

    Aggregate builder;
    TraceFacts end = facts();
    std::vector<Finding> found;
    std::uint64_t serial = 1;
};

TEST_F(Findings, ABusyHostRaisesNone) {
    for (const Phase phase : all_phases) add(call(lookup3, {{phase, 50ms}}), 30);
    add(call(lookup3, {{Phase::socket_queue, 120ms}}), 8);
    add(call(lookup3, {{Phase::socket_queue, 2ms}}), 20000);
    EXPECT_THAT(ids(), IsEmpty());
}

TEST_F(Findings, BulkTransfersRaiseNone) {
    Call bulk = call(fetch_data, {{Phase::io, 2s}, {Phase::run_queue, 2s}, {Phase::send, 2s}});
    bulk.reply_bytes = 256 * mebibyte;
    bulk.held_by_peer = 300ms;
    add(bulk);
    add(still_open(bulk, {Phase::send}));
    Call write = call(write4, {{Phase::socket_queue, 40ms}, {Phase::io, 3ms}});
    write.request_bytes = mebibyte;
    add(write, 2000);
    EXPECT_THAT(ids(), IsEmpty());
}

TEST_F(Findings, OneHiccupInAnHourRaisesNone) {
    end.duration = 1h;
    add(call(getattr3, 5ms), 5000);
    add(waiting(rename3, io_wait("fsync", 300ms)));
    EXPECT_THAT(ids(), IsEmpty());
}

TEST_F(Findings, AConvoyNamesTheLockAndItsHolder) {
    const Holder reaper =
        holder(stack({"start_thread", "reap_connections", "__pthread_mutex_unlock", "__lll_lock_wake"}));
    add(waiting(lookup3, held_by(named(lock_wait(0xa0, 400ms), "stats_lock"), reaper)), 37);
    add(waiting(getattr3, named(lock_wait(0xb0, 300ms), "other_lock")));
    ASSERT_THAT(ids(), ElementsAre("lock_convoy", "lock_convoy"));
    EXPECT_EQ(found[0].summary, "37 LOOKUPs waited up to 400ms for stats_lock, held by reap_connections.");
    EXPECT_EQ(found[0].time, 37 * 400ms);
    EXPECT_EQ(found[0].calls, 37U);
    EXPECT_THAT(found[0].locks, ElementsAre("stats_lock"));
    EXPECT_THAT(found[1].locks, ElementsAre("other_lock"));
    EXPECT_FALSE(found[1].caused_by);
}

TEST_F(Findings, ManySmallCulpritsOfOneKindAreOneFinding) {
    for (int host = 1; host <= 30; ++host) {
        Call slow = call(getattr3, {{Phase::send, 100ms}}, "192.0.2." + std::to_string(host));
        slow.held_by_peer = 100ms;
        add(slow);
    }
    ASSERT_THAT(ids(), ElementsAre("slow_peer"));
    EXPECT_EQ(found[0].calls, 30U);
}

TEST_F(Findings, AHolderInTheFileSystemIsSlowStorageEvenThroughASecondLock) {
    const Call rename = call(rename3, 1ms);
    const Wait inner = held_by(named(lock_wait(0xb0, 300ms), "inner"),
                               blocked(holder(nullptr, &rename), io_wait("renameat", 300ms)));
    Call lookup =
        waiting(lookup3, held_by(named(lock_wait(0xa0, 300ms), "outer"), blocked(holder(nullptr), inner)));
    lookup.phases[Phase::lock] += 1ms;  // Short waits, which have no holder, are no finding of their own.
    add(lookup, 8);
    ASSERT_THAT(ids(), ElementsAre("slow_storage", "lock_convoy"));
    EXPECT_EQ(found[0].summary, "8 LOOKUPs waited up to 300ms for storage in renameat.");
    EXPECT_EQ(found[1].summary, "8 LOOKUPs waited up to 300ms for outer, held by thread 819 (svc_1).");
    EXPECT_EQ(found[1].caused_by, 0U);
    EXPECT_THAT(found[0].locks, ElementsAre("inner", "outer"));
    ASSERT_EQ(found[0].chain.size(), 2U);
    EXPECT_EQ(found[0].chain[0].name, "outer");
    EXPECT_EQ(found[0].chain[1].kind, "storage");
    EXPECT_EQ(found[0].chain[1].time, 8 * 300ms);
    EXPECT_EQ(found[0].examples.at(0).name.procedure, "RENAME");
}

TEST_F(Findings, AHolderWaitingForACallbackNamesThatPeer) {
    add(waiting(lookup3, held_by(lock_wait(0xa0, 2s), blocked(holder(nullptr), callback_wait(2s)))), 3);
    add(waiting(write4, callback_wait(2s)));
    ASSERT_THAT(ids(), ElementsAre("slow_downstream", "lock_convoy"));
    EXPECT_THAT(found[0].summary, HasSubstr("2.00s for 192.0.2.99:914 to answer GETATTR"));
    EXPECT_THAT(found[0].peers, ElementsAre("192.0.2.99"));
}

TEST_F(Findings, AnUnknownBackEndIsNotBlamedOnTheClient) {
    add(call(write4, {{Phase::downstream, 1s}}));
    ASSERT_THAT(ids(), ElementsAre("slow_downstream"));
    EXPECT_THAT(found[0].peers, IsEmpty());
}

TEST_F(Findings, CallsUnreadBehindABlockedReaderAreTheLocks) {
    Wait wait = named(lock_wait(0xa0, 400ms), "stats_lock");
    wait.phase = Phase::socket_queue;
    add(waiting(lookup3, wait), 5);
    ASSERT_THAT(ids(), ElementsAre("lock_convoy", "socket_backlog"));
    EXPECT_THAT(found[1].summary, HasSubstr("unread"));
    EXPECT_EQ(found[1].caused_by, 0U);
}

TEST_F(Findings, ThousandsOfPipelinedCallsAreABacklog) {
    add(call(getattr3, {{Phase::socket_queue, 10ms}, {Phase::cpu, 20us}}), 3000);
    ASSERT_THAT(ids(), ElementsAre("socket_backlog"));
    EXPECT_THAT(found[0].peers, ElementsAre("192.0.2.7"));
}

TEST_F(Findings, FewerShortDelaysCountIfMostCallsHaveThem) {
    const Call queued = call(fetch_data, {{Phase::worker_queue, 20ms}, {Phase::send, 5ms}});
    add(queued, 200);
    EXPECT_THAT(ids(), IsEmpty());
    builder = Aggregate();
    add(queued, 200);
    EXPECT_THAT(ids(), ElementsAre("pool_exhausted"));
}

TEST_F(Findings, AProcedureWithNoNameDoesNotReadAsACount) {
    add(call({.program = 0x20000001, .version = 1, .number = 10}, {{Phase::io, 500ms}}), 37);
    EXPECT_THAT(builder.build(end).findings.at(0).summary, HasSubstr("37 procedure-10 calls"));
}

TEST_F(Findings, AFewCallsThatMostlyWaitForAProcessorAreStarved) {
    builder = Aggregate();
    add(call(lookup3, {{Phase::io, 20ms}, {Phase::cpu, 1ms}}), 30);
    EXPECT_THAT(ids(), IsEmpty());
    builder = Aggregate();
    add(call(lookup3, {{Phase::run_queue, 20ms}, {Phase::cpu, 1ms}}), 30);
    EXPECT_THAT(ids(), ElementsAre("cpu_starved"));
}

TEST_F(Findings, TheSizeOfACallDoesNotExcuseStarvation) {
    Call preempted = call(write4, {{Phase::run_queue, 46ms}, {Phase::receive, 3ms}, {Phase::io, 3ms}});
    Call unread = call(write4, {{Phase::socket_queue, 18ms}, {Phase::receive, 2ms}});
    unread.reader_runnable = 18ms;
    for (Call write : {preempted, unread}) {
        builder = Aggregate();
        write.request_bytes = mebibyte;
        add(write, 49);
        EXPECT_THAT(ids(), ElementsAre("cpu_starved"));
    }
}

TEST_F(Findings, BusyBystandersHideNeitherAProcedureNorAClient) {
    add(call(getattr3, 5ms), 5000);
    add(call(rename3, {{Phase::io, 50ms}}), 30);
    EXPECT_THAT(ids(), ElementsAre("slow_storage"));

    Call slow = call(getattr3, {{Phase::send, 50ms}}, "192.0.2.8");
    slow.held_by_peer = 50ms;
    add(slow, 25);
    EXPECT_THAT(ids(), ElementsAre("slow_storage", "slow_peer"));
}

TEST_F(Findings, AStatusIsAStormOnlyIfItMeansTroubleAndKeepsComing) {
    const auto fail = [&](std::int32_t code, int count, Duration apart) {
        Call failed = call(write4, 50us, "192.0.2.8");
        failed.status.code = code;
        for (; count > 0; --count, failed.start += apart) add(failed);
    };
    constexpr std::int32_t no_entry = 2, delay = 10008, grace = 10013;
    fail(no_entry, 100, 10ms);
    fail(delay, 30, 1ms);
    EXPECT_THAT(ids(), IsEmpty());
    fail(grace, 50, 20ms);
    ASSERT_THAT(ids(), ElementsAre("error_storm"));
    EXPECT_EQ(found[0].summary, "50 WRITEs from 192.0.2.8 got NFS4ERR_GRACE in 980ms.");
    EXPECT_THAT(found[0].advice, HasSubstr("Grace_Period"));
}

TEST_F(Findings, ABusyVolumeNamesTheOperationThatHoldsIt) {
    constexpr std::uint32_t volume = 536870912;
    Call begin = call({.protocol = Protocol::rx, .program = 4, .number = 108}, 1ms, "192.0.2.9");
    begin.object = volume;
    add(begin);
    add(call({.protocol = Protocol::rx, .program = 4, .number = 109}, 3s, "192.0.2.9"));
    Call busy = call(fetch_data, 50us);
    busy.status = {Status::Table::rx, 110};
    busy.object = volume;
    for (int count = 0; count < 3; ++count, busy.start += 1s) add(busy);
    ASSERT_THAT(ids(), ElementsAre("error_storm"));
    EXPECT_THAT(found[0].summary,
                HasSubstr("VBUSY for volume 536870912 in 2.00s, while the volserver spent 3.00s in Dump"));
}

TEST_F(Findings, ASessionIsFullOnlyIfItsCallsOverlap) {
    const auto use_three_slots = [&](Duration apart) {
        builder = Aggregate();
        Call next = call(write4, 3ms);
        next.slots = 3;
        for (std::uint32_t count = 0; count < 300; ++count, next.start += apart) {
            next.slot_use = SlotUse{.session = 5, .slot = count % 3, .highest_in_use = 2};
            add(next);
        }
        return builder.build(end).sessions.at(0).full;
    };
    EXPECT_EQ(use_three_slots(4ms), 0ms);
    EXPECT_THAT(ids(), IsEmpty());
    EXPECT_EQ(use_three_slots(1ms), 298ms);
    EXPECT_THAT(ids(), ElementsAre("slots_exhausted"));
}

TEST_F(Findings, ConnectionsThatAreTurnedAwayNameTheServersLimit) {
    const ConnectionsDropped closed{.flow = flow_from("192.0.2.8")};
    for (int count = 0; count < 4; ++count) builder.on_notice(closed);
    EXPECT_THAT(ids(), IsEmpty());
    builder.on_notice(closed);
    ASSERT_THAT(ids(), ElementsAre("connections_dropped"));
    EXPECT_THAT(found[0].advice, HasSubstr("RPC_Max_Connections"));
    builder.on_notice(
        ConnectionsDropped{.kind = ConnectionsDropped::Kind::overflowed, .flow = closed.flow, .count = 40});
    ids();
    EXPECT_EQ(found.at(0).summary, "The queue of connections to accept on port 2049 overflowed 40 times.");
}

TEST_F(Findings, AQuotaIsBlamedOnlyIfItHeldTheServerBackForLong) {
    add(call(lookup3, {{Phase::run_queue, 80ms}}), 20);
    const CpuThrottled throttled{.group = label("/nfs"), .quota = 25ms, .period = 100ms, .throttled = 300ms};
    builder.on_notice(throttled);
    ASSERT_THAT(ids(), ElementsAre("cpu_starved"));
    EXPECT_THAT(found[0].summary, testing::Not(HasSubstr("quota")));
    builder.on_notice(throttled);
    ids();
    EXPECT_THAT(found.at(0).summary, HasSubstr("/nfs had used up its CPU quota of 25.0ms in each 100ms"));
}

TEST_F(Findings, CallsBehindATransferHaveThatTransfersCause) {
    Call store = call(fetch_data, {{Phase::retransmit, 2s}});
    store.id.flow.transport = Transport::udp;
    store.inbound_loss = 2s;
    add(store);
    const Holder writer = blocked(holder(nullptr, &store), {.phase = Phase::receive, .duration = 2s});
    add(waiting(lookup3, held_by(lock_wait(0xa0, 2s), writer)), 8);
    ASSERT_THAT(ids(), ElementsAre("packet_loss", "lock_convoy"));
    EXPECT_THAT(found[0].peers, ElementsAre("192.0.2.7"));

    end.socket_drops = 3;
    end.sockets = {{.drops = 3, .buffer_bytes = 131072}};
    ASSERT_THAT(ids(), ElementsAre("packet_loss", "lock_convoy"));
    EXPECT_THAT(found[0].summary, HasSubstr("dropped 3 datagrams that did not fit its buffer of 128KiB"));
    EXPECT_EQ(found[1].caused_by, 0U);
}

TEST_F(Findings, ComeLargestFirstAndFromTheReportAlone) {
    add(call(lookup3, {{Phase::run_queue, 80ms}}), 20);
    add(call(lookup3, {{Phase::worker_queue, 300ms}}), 7);
    Call slow = call(getattr3, {{Phase::send, 600ms}}, "192.0.2.8");
    slow.held_by_peer = 500ms;
    add(slow);
    Call throttled = call(fetch_data, {{Phase::wait, 1s}});
    throttled.rx = RxDetails{.abort_throttled = true};
    add(throttled);
    ASSERT_THAT(ids(), ElementsAre("pool_exhausted", "cpu_starved", "abort_throttled", "slow_peer"));
    EXPECT_THAT(found[3].peers, ElementsAre("192.0.2.8"));

    Report report = builder.build(end);
    report.findings.clear();
    EXPECT_EQ(findings_of(report).at(1).summary, "20 LOOKUPs waited up to 80.0ms for a processor.");
}

TEST_F(Findings, RetransmitStallsAreLossWhateverTheSize) {
    Call fetch = call(fetch_data, {{Phase::retransmit, 29s}, {Phase::send, 5s}});
    fetch.reply_bytes = 1024 * mebibyte;
    add(fetch);
    ASSERT_THAT(ids(), ElementsAre("packet_loss"));
    EXPECT_EQ(found[0].summary,
              "FetchData64 with 192.0.2.7 spent 29.0s of its 34.0s waiting for the retransmit timer.");
}

TEST_F(Findings, ManyTcpRetransmissionsAreLossAndExcuseThePeer) {
    Call slow = call(getattr3, {{Phase::send, 600ms}});
    slow.held_by_peer = 600ms;
    add(slow);
    const Retransmission segment{Retransmission::Kind::tcp_retransmit, slow.id.flow};
    for (int count = 0; count < 10; ++count) builder.on_retransmission(segment);
    EXPECT_THAT(ids(), ElementsAre("slow_peer"));
    builder.on_retransmission(segment);
    builder.on_retransmission(segment);
    EXPECT_THAT(ids(), ElementsAre("packet_loss"));
}

TEST_F(Findings, ManySocketDropsAreLoss) {
    end.socket_drops = 9;
    EXPECT_THAT(ids(), IsEmpty());
    end.socket_drops = 500;
    EXPECT_THAT(ids(), ElementsAre("packet_loss"));
}

TEST_F(Findings, LossIsNotSetAgainstTheFewCallsThatAFilterLeaves) {
    builder = Aggregate({.procedures = {"lookup"}});
    add(call(getattr3, 100us), 10'000);
    const Call lookup = call(lookup3, 100us);
    add(lookup);
    for (int count = 0; count < 20; ++count)
        builder.on_retransmission({Retransmission::Kind::tcp_retransmit, lookup.id.flow});
    end.socket_drops = 20;
    EXPECT_THAT(ids(), IsEmpty());
}

TEST_F(Findings, ACallOfAnImpossibleSizeIsNotStuck) {
    Call huge = still_open(call(lookup3, {{Phase::wait, 3s}}), {Phase::wait});
    huge.request_bytes = std::uint64_t{1} << 62;
    add(huge);
    EXPECT_THAT(ids(), IsEmpty());
}

TEST_F(Findings, AnOpenCallIsStuckAfterASecond) {
    add(still_open(call(lookup3, {{Phase::wait, 900ms}}), {Phase::wait}));
    EXPECT_THAT(ids(), IsEmpty());
    add(still_open(call(rename3, {{Phase::wait, 3s}}), {Phase::wait}));
    ASSERT_THAT(ids(), ElementsAre("stuck_call"));
    EXPECT_THAT(found[0].summary,
                HasSubstr("RENAME (xid 0x0000004d) with 192.0.2.7:914 was still open after 3.00s"));
    EXPECT_EQ(found[0].calls, 1U);
}

TEST_F(Findings, ASlowTransferThatIsStillMovingIsNotStuck) {
    add(still_open(call(rename3, {{Phase::send, 30s}}), {.phase = Phase::send, .since_progress = 200ms}));
    EXPECT_THAT(ids(), IsEmpty());
    add(still_open(call(rename3, {{Phase::send, 30s}}), {.phase = Phase::send, .since_progress = 2s}));
    EXPECT_THAT(ids(), ElementsAre("stuck_call"));
}

TEST_F(Findings, AServerHungBeforeTheTraceIsStuck) {
    builder = Aggregate();
    end.blocked_threads = {{.thread = {server_pid, 820},
                            .wait = named(lock_wait(0xa0, 300ms), "table_lock"),
                            .began_before_trace = true}};
    end.blocked_threads[0].wait.is_open = true;
    EXPECT_THAT(ids(), IsEmpty());
    end.sockets = {{.pid = server_pid, .unread_bytes = 4096}};
    ASSERT_THAT(ids(), ElementsAre("lock_convoy", "stuck_call"));
    EXPECT_EQ(found[0].summary, "1 thread waited since before the trace for table_lock.");
    EXPECT_EQ(found[1].summary, "1 thread has been stuck since before the trace.");
}

TEST_F(Findings, ADeadlockComesFirstWithBothLocks) {
    add(call(lookup3, {{Phase::lock, 5s}}), 10);
    end.deadlocks = {{{{{server_pid, 1}, named(lock_wait(0xa0, 1s), "a")},
                       {{server_pid, 2}, named(lock_wait(0xb0, 1s), "b")}}}};
    ASSERT_THAT(ids(), ElementsAre("deadlock", "lock_convoy"));
    EXPECT_EQ(found[0].summary,
              "2 threads are deadlocked: thread 1 waits for a, held by thread 2, which waits for b, held by "
              "the first.");
    EXPECT_THAT(found[0].locks, ElementsAre("a", "b"));
}

}  // namespace
}  // namespace rpcscope

#include "correlate/oncrpc/ordinary_calls.h"

#include "correlate/calls/inline_model.h"
#include "correlate/oncrpc/rpc_call.h"

namespace rpcscope::correlate {
namespace {

Transfer send_of(const OrdinaryCall& event) {
    return {.pid = event.pid,
            .tid = event.tid,
            .flow = event.flow,
            .direction = Direction::outbound,
            .bytes = event.reply_bytes,
            .first_entered = event.time,
            .first_returned = event.sent,
            .last_entered = event.time,
            .last_returned = event.sent,
            .last_run_queue = event.send_run_queue};
}

}  // namespace

RpcMessage request_of(const OrdinaryCall& event) {
    return {.time = event.last_read,
            .transfer = {.pid = event.pid,
                         .tid = event.tid,
                         .flow = event.flow,
                         .bytes = event.request_bytes,
                         .first_arrived = event.first_arrived,
                         .last_arrived = event.last_arrived,
                         .first_entered = event.first_read,
                         .first_returned = event.first_read,
                         .last_entered = event.last_read,
                         .last_returned = event.last_read},
            .header = event.call,
            .anchored = event.anchored};
}

RpcMessage reply_of(const OrdinaryCall& event) {
    return {.time = event.time,
            .transfer = send_of(event),
            .header = event.reply,
            .round_trip = event.round_trip};
}

void OrdinaryCalls::report(const OrdinaryCall& event, const Transfer& read, Thread& thread,
                           SendBacklog& backlog) {
    call_.id = {results_.next_serial(), Role::server, event.pid, event.flow, {}, event.call.xid};
    call_.outcome = Outcome::answered;
    call_.start = arrival_of(read);
    call_.arrival_seen = event.first_arrived.has_value();
    call_.round_trips = {};
    describe_request(call_, event.call, event.request_bytes);
    describe_reply(call_, event.reply, event.reply_bytes, event.round_trip);
    divide_time(event, read, thread);

    thread.seen_running(event.time);
    thread.awake_since = event.time;
    thread.last_message = {thread.last_message.number + 1, event.time};
    thread.last_replied_to = call_.id;
    threads_.table().note_reply(thread, ThreadModel::inline_calls);
    backlog.since = event.time;
    backlog.first_tid = event.tid;
    InlineModel::end_reply(thread, send_of(event), backlog);
    results_.send(call_);
}

void OrdinaryCalls::divide_time(const OrdinaryCall& event, const Transfer& read, const Thread& thread) {
    CallClock clock(call_.start);
    Account& account = clock.account;
    account.waits = std::move(call_.waits);
    account.waits.clear();
    clock.wait_for_read(threads_.accountant(), thread, read);

    const Duration queued = account.phases[Phase::socket_queue];
    account.reader_runnable = std::clamp(account.reader_runnable + event.reader_runnable, Duration{}, queued);
    if (event.reader_lock_wait > Duration{}) {
        if (const Wait* lock_wait = threads_.brief_wait_at(event.reader_lock_place, event.reader_lock)) {
            Wait& wait = account.waits.emplace_back(*lock_wait);
            wait.phase = Phase::socket_queue;
            wait.tid = event.tid;
            wait.start = call_.start;
            wait.duration = std::min(event.reader_lock_wait, queued);
        }
    }
    const Time whole_at = std::max(event.last_arrived.value_or(Time{}), clock.now());
    call_.held_by_peer = std::min(whole_at, std::max(event.last_read, clock.now())) - clock.now();
    clock.advance(Phase::receive, event.last_read);
    clock.advance(Phase::worker_queue, std::min(event.taken_up, event.time));
    clock.advance(Phase::cpu, event.time);
    clock.reassign(Phase::cpu, Phase::run_queue, std::max(event.run_queue, Duration{}));
    clock.send(send_of(event));
    clock.write_to(call_);
}

}  // namespace rpcscope::correlate

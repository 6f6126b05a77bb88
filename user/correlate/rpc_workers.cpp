#include "correlate/rpc_workers.h"

namespace rpcscope {
namespace {

// More work than this between two sends means that the second reply was not ready and waiting.
constexpr Duration most_work_between_queued_replies = std::chrono::milliseconds(1);

// The latest wait that could have been for work. A sleep is not: it ends whether or not there is any.
Pause* last_wait_for_work(Thread& thread, Time from, Time to) {
    for (auto pause = thread.pauses.rbegin(); pause != thread.pauses.rend() && pause->end > from; ++pause) {
        if (pause->begin < to && pause->could_be_idle() && pause->cause.kind != WaitKind::sleep)
            return &*pause;
    }
    return nullptr;
}

Time last_wake(const Thread& thread, Time before) {
    const auto wait = std::find_if(thread.pauses.rbegin(), thread.pauses.rend(), [&](const Pause& pause) {
        return pause.end <= before && pause.could_be_idle();
    });
    return wait == thread.pauses.rend() ? thread.known_since() : wait->woken;
}

Duration runnable_between(const Thread& thread, Time from, Time to) {
    Duration total{};
    for (std::size_t index = thread.first_pause_after(from); index < thread.pauses.size(); ++index) {
        const Pause& pause = thread.pauses[index];
        if (pause.kind > Pause::Kind::blocked || pause.switch_missed || pause.woken >= to) continue;
        total += std::max(std::min(to, pause.end) - std::max(from, pause.woken), Duration{});
    }
    return total;
}

// Nothing known ties this wait to a call, and for most of it the connection could take no reply.
bool sat_out_backlog(const Pause& pause, Time until, const SendBacklog& backlog) {
    const bool is_event_loop = pause.cause.kind == WaitKind::poll || pause.cause.kind == WaitKind::condition;
    if (!pause.could_be_idle() || !is_event_loop || pause.awaited) return false;
    if (pause.place->is_work() || pause.place->is_in_lock_function) return false;
    const Time end = std::min(pause.woken, until);
    return 2 * backlog.full_between(pause.begin, end) > end - pause.begin;
}

bool is_held_by(const RpcCall& call, const Thread& thread) {
    return call.stage == RpcCall::Stage::working && call.worker.get() == &thread;
}

}  // namespace

void RpcWorkers::note_read(Thread& reader, const Transfer& read) {
    Batch& batch = batches_[reader.ref.tid];
    if (batch.read_at == read.last_returned) return;
    const Time previous_read = std::exchange(batch.read_at, read.last_returned);
    reader.has_read_call = true;
    if (batch.calls.empty()) {
        reader.vote_on_pauses(std::max(previous_read, reader.last_reply_end), read.last_returned, true);
    } else {
        if (Pause* wait = last_wait_for_work(reader, previous_read, read.last_returned)) wait->vote(true);
        leave_batch(batch, read.last_entered);
    }
    reader.serve(nullptr, read.last_entered);
    reader.awaited.clear();
    reader.last_answer = nullptr;
    reader.start_afresh(read.last_entered);
}

void RpcWorkers::assign(const RpcCallHandle& call, const ThreadHandle& reader) {
    if (!threads_.are_visible()) {
        call->stage = RpcCall::Stage::left;
        return;
    }
    Batch& batch = batches_[reader->ref.tid];
    call->stage = RpcCall::Stage::working;
    call->worker = reader;
    call->work_from = batch.calls.empty() ? call->clock.now() : Time::max();
    if (batch.calls.empty() && threads_.model_of(reader->ref.pid) != ThreadModel::hand_off)
        reader->serve(&call->call.id, call->work_from);
    batch.calls.push_back(call);
}

void RpcWorkers::leave_batch(Batch& batch, Time time) {
    Thread& reader = *batch.calls.front()->worker;
    reader.serve(nullptr, time);
    for (const RpcCallHandle& call : batch.calls) {
        if (!is_held_by(*call, reader)) continue;
        charge_until_idle(*call, time);
        call->stage = RpcCall::Stage::left;
    }
    batch.calls.clear();
}

void RpcWorkers::forget_thread(std::uint32_t tid, Time time) {
    auto batch = batches_.extract(tid);
    if (batch && !batch.mapped().calls.empty()) leave_batch(batch.mapped(), time);
}

void RpcWorkers::release(RpcCall& call, Time time) {
    if (call.stage != RpcCall::Stage::working) return;
    call.stage = RpcCall::Stage::left;
    Thread& worker = *call.worker;
    std::deque<RpcCallHandle>& calls = batches_[worker.ref.tid].calls;
    if (calls.empty() || calls.front().get() != &call) return;
    while (!calls.empty() && !is_held_by(*calls.front(), worker)) calls.pop_front();
    worker.serve(calls.empty() || threads_.model_of(worker.ref.pid) == ThreadModel::hand_off
                     ? nullptr
                     : &calls.front()->call.id,
                 time);
    if (!calls.empty()) calls.front()->work_from = time;
}

// A thread that leaves its reply behind others goes back to waiting for work. It can be the one that is woken
// to send that reply, which must not make those waits look like part of the call.
void RpcWorkers::leave_behind_backlog(RpcCall& call, Time until, const SendBacklog& backlog) {
    if (call.stage != RpcCall::Stage::working || call.work_from == Time::max()) return;
    if (threads_.model_of(call.call.id.pid) == ThreadModel::hand_off) return;
    Thread& worker = *call.worker;
    until = backlog.first_try(worker.ref.tid, until);
    bool has_left = false;
    for (std::size_t index = worker.first_pause_after(std::max(call.clock.now(), call.work_from));
         index < worker.pauses.size() && worker.pauses[index].begin < until; ++index) {
        if (!sat_out_backlog(worker.pauses[index], until, backlog)) continue;
        has_left = true;
        // A glance casts no vote, because the wait may yet outlast the backlog.
        if (threads_.is_observed()) {
            until = worker.pauses[index].begin;
        } else {
            worker.pauses[index].vote(true);
        }
    }
    if (!has_left) return;
    charge_until_idle(call, until);
    release(call, call.clock.now());
}

void RpcWorkers::charge_worker(RpcCall& call, Time until) {
    call.clock.advance(Phase::worker_queue, std::min(call.work_from, until));
    call.clock.charge(threads_, *call.worker, until);
}

void RpcWorkers::charge_until_idle(RpcCall& call, Time until) {
    charge_worker(call, threads_.first_idle(*call.worker, call.clock.now(), until).value_or(until));
}

void RpcWorkers::note_stall(std::uint32_t tid, Time time, SendBacklog& backlog) {
    if (backlog.stalled) return;
    if (!backlog.in_reply && time - backlog.last_end > most_work_between_queued_replies) {
        backlog.since = time;
        backlog.first_tid = tid;
    }
    backlog.stalled = true;
    backlog.stalled_at = time;
    backlog.stalled_tid = tid;
}

bool RpcWorkers::continues_backlog(const SendBacklog& backlog, Thread& sender, Time begin) {
    if (backlog.stalled) return true;
    if (backlog.last_tid != sender.ref.tid) return false;
    if (begin <= backlog.last_end) return true;
    if (last_wake(sender, begin) > backlog.last_end) return false;
    Account between;
    threads_.charge(sender, backlog.last_end, begin, between);
    return between.phases.total() - between.phases[Phase::run_queue] < most_work_between_queued_replies;
}

void RpcWorkers::begin_reply(RpcCall* call, const ThreadHandle& sender, const Transfer& reply,
                             SendBacklog& backlog) {
    const Time begin = reply.first_entered;
    if (!threads_.are_visible()) {
        if (call == nullptr) return;
        call->clock.advance(Phase::unattributed, begin);
        call->stage = RpcCall::Stage::sending;
        return;
    }
    // A reply to a call from before the trace says nothing about who read that call.
    if (call != nullptr)
        threads_.note_reply(*sender,
                            sender->has_read_call ? ThreadModel::inline_calls : ThreadModel::hand_off);
    if (call != nullptr) leave_behind_backlog(*call, begin, backlog);
    const bool own_call = call != nullptr && is_held_by(*call, *sender);
    if ((own_call && !backlog.stalled) || !continues_backlog(backlog, *sender, begin)) {
        backlog.since = begin;
        backlog.first_tid = sender->ref.tid;
    }
    backlog.in_reply = reply.flow.transport == Transport::tcp;
    if (call == nullptr) return;

    if (threads_.model_of(sender->ref.pid) == ThreadModel::hand_off) {
        charge_hand_off(*call, *sender, backlog.first_try(sender->ref.tid, begin));
    } else {
        charge_inline(*call, *sender, begin, backlog);
    }
    if (own_call) call->clock.reassign(Phase::unattributed, Phase::retransmit, call->silence_before_copy);
    release(*call, reply.last_returned);
    call->stage = RpcCall::Stage::sending;
}

void RpcWorkers::charge_inline(RpcCall& call, Thread& sender, Time until, const SendBacklog& backlog) {
    // From here on the reply, or those ahead of it, could not go out any faster.
    const Time queued_from = std::min(until, backlog.since);
    if (is_held_by(call, sender)) {
        if (call.work_from == Time::max()) call.work_from = sender.last_reply_end;
        const Time done = backlog.first_try(sender.ref.tid, until);
        const Time from = std::max(call.clock.now(), call.work_from);
        sender.vote_on_pauses(from, done, false);
        charge_worker(call, threads_.first_idle(sender, from, done).value_or(done));
    } else if (call.stage == RpcCall::Stage::working) {
        // Another thread answers while the reader waits, so the reader is most likely waiting for new work.
        if (Pause* wait = last_wait_for_work(*call.worker, call.clock.now(), until)) wait->vote(true);
        charge_until_idle(call, until);
    }

    // With no thread on it, the call was `send` for as long as the client kept earlier replies waiting.
    const auto leave_until = [&](Time time) {
        const Duration blocked = backlog.blocked_between(call.clock.now(), time);
        call.clock.advance(Phase::unattributed, time);
        call.clock.reassign(Phase::unattributed, Phase::send, blocked);
    };
    if (backlog.first_tid == sender.ref.tid) {
        leave_until(std::min(last_wake(sender, queued_from), queued_from));
        // Time that it spent up to an earlier reply was that call's.
        if (sender.last_reply_end <= queued_from) {
            if (call.worker.get() != &sender) leave_until(sender.last_reply_end);
            call.clock.advance(Phase::worker_queue, sender.last_reply_end);
        }
        call.clock.charge(threads_, sender, queued_from);
    }
    leave_until(queued_from);

    // Since the socket was last full, this thread alone has been sending the replies ahead.
    if (backlog.stalled || backlog.last_tid != sender.ref.tid) return;
    const Time flowing_from = backlog.blocked.empty() ? Time{} : backlog.blocked.back().second;
    const Duration runnable = runnable_between(sender, std::max(call.clock.now(), flowing_from), until);
    call.clock.advance(Phase::send, until);
    call.clock.reassign(Phase::send, Phase::run_queue, runnable);
}

void RpcWorkers::charge_hand_off(RpcCall& call, Thread& sender, Time until) {
    // A wait that began before the call was read cannot have been for it.
    sender.vote_on_pauses(sender.last_reply_end, call.read_at, true);
    const Time from = std::max({threads_.last_idle_end(sender, until), sender.last_reply_end, call.read_at});
    sender.vote_on_pauses(from, until, false);
    if (call.call.resends == 0) call.clock.rewind_to_read(call.read_at);
    call.clock.advance(Phase::worker_queue, std::min(from, until));
    sender.serve(&call.call.id, from);
    call.clock.charge(threads_, sender, until);
    sender.serve(nullptr, until);
}

void RpcWorkers::end_reply(Thread& sender, const Transfer& reply, SendBacklog& backlog) {
    backlog.end_reply(reply);
    sender.last_reply_end = reply.last_returned;
    if (sender.serving() == nullptr) sender.awaited.clear();
    sender.start_afresh(sender.serving() == nullptr ? reply.last_entered : sender.serving_since());
}

bool RpcWorkers::is_held(const RpcCall& call, Time now) {
    return call.stage == RpcCall::Stage::working &&
           threads_.model_of(call.call.id.pid) != ThreadModel::hand_off &&
           !call.worker->lost_track_since(call.clock.now()) &&
           !threads_.first_idle(*call.worker, call.clock.now(), now);
}

void RpcWorkers::settle(RpcCall& call, Time time, const SendBacklog* backlog) {
    if (backlog != nullptr) leave_behind_backlog(call, time, *backlog);
    if (call.stage == RpcCall::Stage::working) {
        const bool hand_off = threads_.model_of(call.call.id.pid) == ThreadModel::hand_off;
        if (!hand_off) charge_until_idle(call, time);
        if (hand_off || call.clock.now() < time) release(call, time);
    }
    if (call.stage == RpcCall::Stage::left && backlog != nullptr && backlog->is_blocked()) {
        const Time queued_from = std::min(backlog->since, time);
        const Duration blocked = backlog->blocked_between(call.clock.now(), queued_from);
        call.clock.advance(Phase::unattributed, queued_from);
        call.clock.reassign(Phase::unattributed, Phase::send, blocked);
        call.clock.advance(Phase::send, time);
    }
}

}  // namespace rpcscope

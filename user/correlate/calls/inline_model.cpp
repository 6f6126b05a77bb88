#include "correlate/calls/inline_model.h"

namespace rpcscope::correlate {
namespace {

using Stage = OpenCall::Stage;

// The latest wait that could have been for work. A sleep is not: it ends whether or not there is any.
Pause* last_wait_for_work(Thread& thread, Time from, Time to) {
    for (auto pause = thread.pauses.rbegin(); pause != thread.pauses.rend() && pause->end > from; ++pause) {
        if (pause->begin < to && pause->could_be_idle() && pause->cause.kind != WaitKind::sleep)
            return &*pause;
    }
    return nullptr;
}

const Pause* last_wait(const Thread& thread, Time before) {
    const auto wait = std::find_if(thread.pauses.rbegin(), thread.pauses.rend(), [&](const Pause& pause) {
        return pause.end <= before && pause.could_be_idle();
    });
    return wait == thread.pauses.rend() ? nullptr : &*wait;
}

Time last_wake(const Thread& thread, Time before) {
    const Pause* wait = last_wait(thread, before);
    return wait == nullptr ? thread.known_since() : wait->woken;
}

/// The time for which the back end had the call. `helper` is its thread that brought the call back, or null.
Wait back_end_wait(const Accountant& accountant, Time from, Duration time, const Pause* wake,
                   const Thread* helper) {
    Wait wait{.phase = Phase::downstream, .start = from, .duration = time};
    if (wake != nullptr) wait.back_end = wake->back_end;
    if (helper != nullptr) {
        wait.tid = helper->ref.tid;
        if (time >= blockers::shortest_stretch) wait.waker = accountant.describe_at(*helper, from + time / 2);
    }
    return wait;
}

void wait_for_turn(const Accountant& accountant, OpenCall& call, Time until) {
    until = std::min(call.work_from, until);
    blockers::explain_turn(accountant, {call.call.id.pid, Phase::worker_queue, {call.clock.now(), until}},
                           *call.worker, call.clock.account.blockers);
    call.clock.advance(Phase::worker_queue, until);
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
bool waited_through_backlog(const Pause& pause, Time until, const SendBacklog& backlog) {
    const bool is_event_loop = pause.cause.kind == WaitKind::poll || pause.cause.kind == WaitKind::condition;
    if (!pause.could_be_idle() || !is_event_loop || pause.awaited) return false;
    if (pause.place->is_work() || pause.place->is_in_lock_function) return false;
    const Time end = std::min(pause.woken, until);
    return 2 * backlog.full_between(pause.begin, end) > end - pause.begin;
}

/// Its worker's waits that were only for the replies ahead of its own to go out.
std::vector<Pause*> waits_behind_backlog(const OpenCall& call, Time until, const SendBacklog& backlog) {
    std::vector<Pause*> waits;
    if (call.work_from == Time::max()) return waits;
    Thread& worker = *call.worker;
    for (std::size_t index = worker.first_pause_after(std::max(call.clock.now(), call.work_from));
         index < worker.pauses.size() && worker.pauses[index].begin < until; ++index) {
        if (waited_through_backlog(worker.pauses[index], until, backlog))
            waits.push_back(&worker.pauses[index]);
    }
    return waits;
}

/// With no thread on it, a call is `send` for as long as the client keeps earlier replies waiting.
void advance_without_worker(OpenCall& call, Time until, const SendBacklog& backlog) {
    const Duration blocked = backlog.blocked_between(call.clock.now(), until);
    call.clock.advance(Phase::unattributed, until);
    call.clock.reassign(Phase::unattributed, Phase::send, blocked);
}

void queue_if_blocked(OpenCall& call, Time time, const SendBacklog* backlog) {
    if (call.stage != Stage::left || backlog == nullptr || !backlog->is_blocked()) return;
    advance_without_worker(call, std::min(backlog->since, time), *backlog);
    call.clock.advance(Phase::send, time);
}

bool is_held_by(const OpenCall& call, const Thread& thread) {
    return call.stage == Stage::working && call.worker.get() == &thread;
}

}  // namespace

void InlineModel::note_read(Thread& reader, const Transfer& read) {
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
    reader.trim_history(read.last_entered);
}

void InlineModel::assign(const OpenCallHandle& call, const ThreadHandle& reader) {
    if (!threads_.are_visible()) {
        call->stage = Stage::left;
        return;
    }
    Batch& batch = batches_[reader->ref.tid];
    call->stage = Stage::working;
    call->worker = reader;
    call->work_from = batch.calls.empty() ? call->clock.now() : Time::max();
    if (batch.calls.empty() && !is_handed_off(reader->ref.pid))
        reader->serve(&call->call.id, call->work_from);
    batch.calls.push_back(call);
}

void InlineModel::leave_batch(Batch& batch, Time time) {
    Thread& reader = *batch.calls.front()->worker;
    reader.serve(nullptr, time);
    for (const OpenCallHandle& call : batch.calls) {
        if (!is_held_by(*call, reader)) continue;
        charge_until_idle(*call, time);
        call->stage = Stage::left;
    }
    batch.calls.clear();
}

void InlineModel::forget_thread(std::uint32_t tid, Time time) {
    auto batch = batches_.extract(tid);
    if (batch && !batch.mapped().calls.empty()) leave_batch(batch.mapped(), time);
}

void InlineModel::release(OpenCall& call, Time time) {
    if (call.stage != Stage::working) return;
    call.stage = Stage::left;
    Thread& worker = *call.worker;
    std::deque<OpenCallHandle>& calls = batches_[worker.ref.tid].calls;
    if (calls.empty() || calls.front().get() != &call) return;
    while (!calls.empty() && !is_held_by(*calls.front(), worker)) calls.pop_front();
    worker.serve(calls.empty() || is_handed_off(worker.ref.pid) ? nullptr : &calls.front()->call.id, time);
    if (!calls.empty()) calls.front()->work_from = time;
}

// A thread that leaves its reply behind others goes back to waiting for work. It can be the one that is woken
// to send that reply, which must not make those waits look like part of the call.
void InlineModel::leave_behind_backlog(OpenCall& call, Time until, const SendBacklog& backlog) {
    if (call.stage != Stage::working || is_handed_off(call.call.id.pid)) return;
    until = backlog.first_try(call.worker->ref.tid, until);
    const std::vector<Pause*> waits = waits_behind_backlog(call, until, backlog);
    if (waits.empty()) return;
    for (Pause* wait : waits) wait->vote(true);
    charge_until_idle(call, until);
    release(call, call.clock.now());
}

void InlineModel::charge_worker(OpenCall& call, Time until) {
    wait_for_turn(threads_.accountant(), call, until);
    call.clock.charge_and_report(threads_, *call.worker, until);
}

void InlineModel::charge_until_idle(OpenCall& call, Time until) {
    charge_worker(call,
                  threads_.accountant().first_idle(*call.worker, call.clock.now(), until).value_or(until));
}

bool InlineModel::continues_backlog(const SendBacklog& backlog, Thread& sender, Time begin) {
    if (backlog.stalled) return true;
    if (backlog.last_tid != sender.ref.tid) return false;
    if (begin <= backlog.last_end) return true;
    if (last_wake(sender, begin) > backlog.last_end) return false;
    Account between;
    threads_.charge_and_report(sender, backlog.last_end, begin, between);
    return between.phases.total() - between.phases[Phase::run_queue] <
           SendBacklog::most_work_between_queued_replies;
}

bool InlineModel::begin_reply(OpenCall* call, Thread& sender, const Transfer& reply, SendBacklog& backlog) {
    const Time begin = reply.first_entered;
    if (call != nullptr) leave_behind_backlog(*call, begin, backlog);
    const bool own_call = call != nullptr && is_held_by(*call, sender);
    if ((own_call && !backlog.stalled) || !continues_backlog(backlog, sender, begin)) {
        backlog.since = begin;
        backlog.first_tid = sender.ref.tid;
    }
    backlog.in_reply = reply.flow.transport == Transport::tcp;
    return own_call;
}

// A worker can be too busy to need waking, so what one call of a procedure has shown holds for the others.
bool InlineModel::is_asynchronous(const OpenCall& call, const Thread& sender, const Pause* wake) {
    if (call.call.resends != 0 || !call.worker || call.worker->lost_track_since(call.ready_at)) return false;
    const ThreadHandle waker = wake != nullptr ? threads_.table().find(wake->waker_tid) : nullptr;
    const bool is_brought_back = waker && !waker->has_read_call && !waker->has_replied &&
                                 wake->woken > std::max(call.clock.now(), sender.last_reply_end);
    const std::pair key(call.call.id.pid, call.call.id.procedure);
    if (is_brought_back || !sender.has_read_call) asynchronous_.touch(key);
    return asynchronous_.find(key) != nullptr;
}

void InlineModel::charge(OpenCall& call, Thread& sender, Time until, const SendBacklog& backlog) {
    // From here on the reply, or those ahead of it, could not go out any faster.
    const Time queued_from = std::min(until, backlog.since);
    if (is_held_by(call, sender)) {
        if (call.work_from == Time::max()) call.work_from = sender.last_reply_end;
        const Time done = backlog.first_try(sender.ref.tid, until);
        const Time from = std::max(call.clock.now(), call.work_from);
        sender.vote_on_pauses(from, done, false);
        charge_worker(call, threads_.accountant().first_idle(sender, from, done).value_or(done));
    } else if (call.stage == Stage::working) {
        // Another thread answers while the reader waits, so the reader is most likely waiting for new work.
        if (Pause* wait = last_wait_for_work(*call.worker, call.clock.now(), until)) wait->vote(true);
        charge_until_idle(call, until);
    }

    const Time left_at = call.clock.now();
    const Pause* wake = left_at < queued_from ? last_wait(sender, queued_from) : nullptr;
    const bool is_with_back_end = left_at < queued_from && is_asynchronous(call, sender, wake);
    Duration with_back_end{};
    const auto leave_until = [&](Time time) {
        const Duration before = call.clock.account.phases[Phase::unattributed];
        advance_without_worker(call, time, backlog);
        if (is_with_back_end) with_back_end += call.clock.account.phases[Phase::unattributed] - before;
    };
    if (backlog.first_tid == sender.ref.tid) {
        leave_until(std::min(last_wake(sender, queued_from), queued_from));
        // Time that it spent up to an earlier reply was that call's.
        if (sender.last_reply_end <= queued_from) {
            if (call.worker.get() != &sender) leave_until(sender.last_reply_end);
            call.clock.advance(Phase::worker_queue, sender.last_reply_end);
        }
        call.clock.charge_and_report(threads_, sender, queued_from);
    }
    leave_until(queued_from);
    if (with_back_end > Duration{}) {
        const ThreadHandle waker = wake != nullptr ? threads_.table().find(wake->waker_tid) : nullptr;
        const Thread* helper = sender.has_read_call ? waker.get() : &sender;
        call.clock.reassign(Phase::unattributed, Phase::downstream, with_back_end);
        call.clock.account.waits.push_back(
            back_end_wait(threads_.accountant(), left_at, with_back_end, wake,
                          helper != nullptr && !helper->has_read_call ? helper : nullptr));
    }

    // Since the socket was last full, this thread alone has been sending the replies ahead.
    if (backlog.stalled || backlog.last_tid != sender.ref.tid) return;
    const Time flowing_from = backlog.blocked.empty() ? Time{} : backlog.blocked.back().second;
    const Duration runnable = runnable_between(sender, std::max(call.clock.now(), flowing_from), until);
    call.clock.advance(Phase::send, until);
    call.clock.reassign(Phase::send, Phase::run_queue, runnable);
}

void InlineModel::end_reply(Thread& sender, const Transfer& reply, SendBacklog& backlog) {
    backlog.end_reply(reply);
    sender.last_reply_end = reply.last_returned;
    if (sender.serving() == nullptr) sender.awaited.clear();
    sender.trim_history(sender.serving() == nullptr ? reply.last_entered : sender.serving_since());
}

bool InlineModel::is_held(const OpenCall& call, Time now) const {
    return call.stage == Stage::working && !is_handed_off(call.call.id.pid) &&
           !call.worker->lost_track_since(call.clock.now()) &&
           !threads_.accountant().first_idle(*call.worker, call.clock.now(), now);
}

void InlineModel::settle(OpenCall& call, Time time, const SendBacklog* backlog) {
    if (backlog != nullptr) leave_behind_backlog(call, time, *backlog);
    if (call.stage == Stage::working) {
        const bool hand_off = is_handed_off(call.call.id.pid);
        if (!hand_off) charge_until_idle(call, time);
        if (hand_off || call.clock.now() < time) release(call, time);
    }
    queue_if_blocked(call, time, backlog);
}

void InlineModel::settle_copy(const Accountant& accountant, OpenCall& copy, Time time,
                              const SendBacklog* backlog) const {
    if (copy.stage == Stage::working && is_handed_off(copy.call.id.pid)) copy.stage = Stage::left;
    if (copy.stage == Stage::working) {
        Time until = time;
        // These waits cast no vote yet, because they may still outlast the backlog.
        if (backlog != nullptr) {
            const auto waits =
                waits_behind_backlog(copy, backlog->first_try(copy.worker->ref.tid, time), *backlog);
            if (!waits.empty()) until = waits.front()->begin;
        }
        until = accountant.first_idle(*copy.worker, copy.clock.now(), until).value_or(until);
        wait_for_turn(accountant, copy, until);
        copy.clock.charge(accountant, *copy.worker, until);
        if (copy.clock.now() < time) copy.stage = Stage::left;
    }
    queue_if_blocked(copy, time, backlog);
}

}  // namespace rpcscope::correlate

#include "correlate/threads/thread_tracker.h"

#include <algorithm>
#include <utility>

#include "correlate/threads/blockers.h"

namespace rpcscope::correlate {
namespace {

// A shorter one raises no finding by itself.
constexpr Duration shortest_stall = std::chrono::milliseconds(200);

void note_waker(Pause& pause, const Thread& waker, Time woken) {
    if (pause.woken_by != WakeCause::unknown) return;
    // One thread may send a call for another, and a third read the reply, as in ntirpc.
    if (waker.last_answer && waker.last_answer_at >= pause.begin && waker.last_answer_at <= woken) {
        pause.woken_by = WakeCause::own_call;
        pause.awaited = waker.last_answer;
    } else if (waker.has_replied || waker.was_woken_for_call) {
        pause.woken_by = WakeCause::worker;
        pause.place->is_lock_like = true;
    }
}

}  // namespace

void ThreadTracker::on(const SocketSnapshot& event) {
    for (const SocketState* socket : inboxes_.note_snapshot(event)) {
        rules_.note_served(socket->flow.socket);
        rules_.note_listener(socket->pid);
    }
}

void ThreadTracker::on(const ProcessNamed& event) {
    if (!table_.add_process(event.pid, event.name)) ++results_.missed[Miss::table_overflows];
}

void ThreadTracker::on(const ProcessExited& event) {
    table_.end_process(event.pid);
    rules_.forget_process(event.pid);
}

void ThreadTracker::on(const ThreadNamed& event) {
    table_.find_or_add(event.pid, event.tid, event.time)->ref.name = event.name;
}

void ThreadTracker::on(const ThreadChanged& event) {
    Thread& thread = *table_.find_or_add(event.pid, event.tid, event.time);
    switch (event.kind) {
        case ThreadChanged::Kind::preempted: begin_pause(thread, Pause::Kind::preempted, event.time); break;
        case ThreadChanged::Kind::events_lost: thread.lose_track(event.time); break;
        case ThreadChanged::Kind::omitted: thread.skip_to(event.time); break;
        case ThreadChanged::Kind::exited:
            // It never ends, so a call that the thread left behind is charged no more of its time.
            thread.begin_pause(Pause::Kind::unknown, event.time);
            thread.serve(nullptr, event.time);
            table_.remove(event.tid);
            break;
    }
}

void ThreadTracker::on(const ThreadBlocked& event) {
    Thread& thread = *table_.find_or_add(event.pid, event.tid, event.time);
    if (Pause* seen = thread.open_pause();
        event.watched_for && seen != nullptr && seen->kind == Pause::Kind::blocked) {
        seen->is_watched = true;
        return;
    }
    const Duration earlier = std::max(event.watched_for.value_or(Duration{}), Duration{});
    Pause& pause = begin_pause(thread, Pause::Kind::blocked, event.time - earlier);
    pause.cause = event;
    pause.spans_gap = pause.is_watched = event.watched_for.has_value();
    pause.owner_seen_at = pause.owner_since = event.time;
    pause.place = &rules_.place_of(event);
    pause.by_worker = table_.is_worker(thread);
    if (const std::uint64_t entry = pause.place->shape.entry;
        entry != 0 && !std::exchange(thread.has_entry, true))
        rules_.note_entry(event, entry);
    if (!thread.awaited.empty()) pause.awaited = thread.awaited.front();
}

void ThreadTracker::on(const ThreadResumed& event) {
    Thread& thread = *table_.find_or_add(event.pid, event.tid, event.time);
    if (const Pause* open = thread.open_pause(); event.is_watched && (open == nullptr || !open->is_watched))
        return;
    Pause* pause = thread.end_pause(event);
    if (pause == nullptr) return;
    if (pause->kind == Pause::Kind::blocked) end_wait(thread, *pause, event);
    if (pause->end - pause->begin >= LongPause::shortest) {
        if (pause->kind != Pause::Kind::preempted && pause->woken - pause->begin >= LongPause::shortest)
            thread.awake_since = pause->end;
        thread.keep({*pause, rules_.is_idle(*pause) ? Work() : accountant().work_of(thread, pause->end)});
    }
    // The watch does not say what it has gone on to.
    if (event.is_watched) thread.begin_pause(Pause::Kind::unknown, event.time);
}

void ThreadTracker::on(const BriefLockWaits& event) {
    Pause pause{.kind = Pause::Kind::blocked, .begin = event.time, .end = event.time, .cause = event.first};
    pause.place = &rules_.place_of(event.first);
    Wait& wait = brief_waits_.touch({event.first.place, event.first.address});
    wait = accountant().wait_of(pause, Phase::lock, event.time, event.time);
    const ThreadRef waiter = table_.find_or_add(event.first.pid, event.first.tid, event.time)->ref;
    // The longest goes by itself, since nothing can tell it from a sum.
    LockWait part{.waiter = waiter, .wait = wait, .by_worker = true};
    part.wait.duration = event.longest;
    results_.send(part, Work());
    part.wait.duration = event.total - event.longest;
    part.wait.count = event.count - 1;
    if (event.count > 1) results_.send(part, Work());
}

// Across a gap, a place that is not known for idle may just never have been seen between two calls.
bool ThreadTracker::holds_up_work(const Pause& pause) const {
    if (pause.kind != Pause::Kind::blocked) return false;
    // Only a busy server has gaps, and the calls that it had when it was stopped were not seen.
    if (pause.cause.stopped && pause.spans_gap && pause.by_worker) return true;
    if (rules_.looks_idle(pause)) return false;
    const bool is_work = !pause.could_be_idle() || pause.cause.kind == WaitKind::sleep ||
                         pause.place->is_work() || pause.place->shape.is_deep ||
                         rules_.is_known_lock(pause) || pause.back_end;
    const std::optional<Phase> phase = rules_.phase_of(pause);
    return ((pause.by_worker && is_work) || rules_.is_in_handler(pause)) && phase != Phase::send &&
           phase != Phase::receive;
}

void ThreadTracker::report_unseen_wait(const Thread& thread, const Pause& pause, Time until) {
    const Wait wait =
        accountant().wait_of(pause, rules_.phase_of(pause).value_or(Phase::wait), pause.begin, until);
    results_.send(BlockedThread{.thread = thread.ref,
                                .wait = wait,
                                .began_before_trace = pause.cause.before_trace,
                                .is_working = true});
}

void ThreadTracker::cut(Time time) {
    context_.now = std::max(context_.now, time);
    for (UnreadInput& input : unread_input(accountant())) results_.send(std::move(input));
    const std::vector<Thread*> threads = table_.in_order();
    for (const Thread* thread : threads) {
        const Pause* pause = thread->open_pause();
        if (pause == nullptr || pause->kind == Pause::Kind::preempted) {
            end_unseen_run(thread->ref.tid, time);
        } else if (!pause->is_watched && time - pause->begin >= shortest_stall && holds_up_work(*pause)) {
            report_unseen_wait(*thread, *pause, time);
        }
    }
    for (Thread* thread : threads) thread->cut(time);
    inboxes_.forget_before(time);
}

void ThreadTracker::begin_window(Time time) {
    inboxes_.forget_before(time);
    table_.for_each([&](Thread& thread) { thread.awake_since = time; });
}

void ThreadTracker::end_unseen_run(std::uint32_t tid, Time time) {
    const ThreadHandle thread = table_.find(tid);
    // In the hand-off model a worker's call is known only from its reply, and then holds this time itself.
    if (!thread || table_.model_of(thread->ref.pid) == ThreadModel::hand_off) return;
    const Duration ran = time - thread->awake_since;
    if (ran < shortest_stall || !table_.is_worker(*thread) || thread->serving() != nullptr) return;
    const Wait run{.phase = Phase::cpu,
                   .start = thread->awake_since,
                   .duration = ran,
                   .tid = tid,
                   .stack = thread->running_in(thread->awake_since, time, ran)};
    if (run.stack) results_.send(BlockedThread{.thread = thread->ref, .wait = run, .is_working = true});
}

std::optional<Time> ThreadTracker::latest_stall(Time now) const {
    std::optional<Time> latest;
    table_.for_each([&](const Thread& thread) {
        const Pause* pause = thread.open_pause();
        if (pause == nullptr || pause->kind != Pause::Kind::blocked || now - pause->begin < shortest_stall)
            return;
        if (holds_up_work(*pause) || (pause->by_worker && rules_.phase_of(*pause) == Phase::send))
            latest = std::max(latest.value_or(pause->begin), pause->begin);
    });
    return latest;
}

void ThreadTracker::end_wait(Thread& thread, Pause& pause, const ThreadResumed& event) {
    if (pause.cause.kind == WaitKind::condition && !pause.place->is_idle()) {
        if (const ThreadHandle waker = table_.find(event.waker_tid)) note_waker(pause, *waker, pause.woken);
    }
    if (pause.could_be_idle()) rules_.note_back_end(pause, event);
    if (rules_.is_known_lock(pause)) report_lock_wait(thread, pause, event.time);
    // Its call was read before the trace or the window, so no call's record will hold this wait.
    if ((pause.cause.before_trace && rules_.is_in_handler(pause)) ||
        (pause.spans_gap && thread.serving() == nullptr && holds_up_work(pause)))
        report_unseen_wait(thread, pause, pause.woken);
}

void ThreadTracker::on(const FutexWake& event) {
    const ThreadHandle waker = table_.running(event.pid, event.tid, event.time);
    const ThreadHandle woken = table_.find(event.woken_tid);
    Pause* pause = woken ? woken->open_pause() : nullptr;
    if (pause == nullptr || pause->kind != Pause::Kind::blocked) return;
    const bool is_condition = pause->cause.kind == WaitKind::condition;
    if (const WakeCause cause = waker->last_read; is_condition && cause != WakeCause::unknown) {
        if (pause->place->is_timed) return;
        pause->woken_by = cause;
        pause->vote(cause == WakeCause::new_call);
        woken->was_woken_for_call = true;
        if (cause == WakeCause::request_data) ++pause->place->receive_wakes;
        if (cause == WakeCause::acknowledgement) ++pause->place->send_wakes;
        return;
    }
    const bool could_be_lock = pause->is_plain_lock() || (is_condition && !pause->place->is_idle());
    if (is_condition && could_be_lock) note_waker(*pause, *waker, event.time);
    if (!event.stack || !could_be_lock) return;
    if (is_condition && blame_.was_passed_over(*pause)) rules_.note_turn_taking(*pause);
    blame_.note_release(accountant(), *waker, event, *pause);
}

void ThreadTracker::on(const ThreadSampled& event) {
    Thread& thread = *table_.running(event.pid, event.tid, event.time);
    thread.keep(event);
    if (event.time <= thread.last_reply_end)
        return results_.send(CpuSample{thread.ref, event.stack, thread.last_replied_to}, Work());
    results_.send(CpuSample{thread.ref, event.stack}, accountant().work_of(thread, event.time));
}

void ThreadTracker::on(const LockOwnerSeen& event) {
    const ThreadHandle waiter = table_.find(event.tid);
    Pause* pause = waiter ? waiter->open_pause() : nullptr;
    if (pause == nullptr || !pause->is_plain_lock() || pause->cause.address != event.address) return;
    if (std::exchange(pause->cause.owner_tid, event.owner_tid) != event.owner_tid)
        pause->owner_since = event.time;
    pause->cause.owner_exited = event.owner_exited;
    pause->owner_seen_at = event.time;
}

void ThreadTracker::note_served(const Transfer& transfer) {
    rules_.note_served(transfer.flow.socket);
    table_.note_server(transfer.pid);
}

Pause& ThreadTracker::begin_pause(Thread& thread, Pause::Kind kind, Time time) {
    bound_history(thread);
    return thread.begin_pause(kind, time);
}

// The first pauses stay as they are, because where a call's work began is often found out only later.
void ThreadTracker::bound_history(Thread& thread) {
    constexpr std::size_t most = 160;
    constexpr std::ptrdiff_t kept_at_each_end = 48;
    auto& pauses = thread.pauses;
    if (pauses.size() < most) return;
    const Time idle_end = accountant().last_idle_end(thread, Pause::not_yet);
    if (thread.serving() == nullptr) thread.trim_history(idle_end);
    if (pauses.size() < most) return;

    const auto first = pauses.begin() + kept_at_each_end;
    const auto last = pauses.end() - kept_at_each_end;
    Pause fold{.kind = Pause::Kind::folded, .begin = first->begin, .woken = last->begin, .end = last->begin};
    auto account = std::make_shared<Account>();
    charge_and_report(thread, fold.begin, fold.end, *account);
    fold.folded = std::move(account);
    *first = std::move(fold);
    pauses.erase(first + 1, last);
}

void ThreadTracker::charge_and_report(Thread& thread, Time from, Time to, Account& account) {
    const Duration earlier_lock_time = account.phases[Phase::lock];
    accountant().charge(thread, from, to, account);
    if (account.phases[Phase::lock] == earlier_lock_time) return;
    for (std::size_t index = thread.first_pause_after(from); index < thread.pauses.size(); ++index) {
        Pause& pause = thread.pauses[index];
        const bool was_charged = std::min(pause.woken, to) > std::max(pause.begin, from);
        if (was_charged && pause.kind == Pause::Kind::blocked && !pause.is_open() &&
            rules_.phase_of(pause) == Phase::lock)
            report_lock_wait(thread, pause, pause.end);
    }
}

void ThreadTracker::report_lock_wait(const Thread& thread, Pause& pause, Time now) {
    if (std::exchange(pause.reported, true)) return;
    const Time end = std::max(pause.begin, std::min(now, pause.woken));
    results_.send({.waiter = thread.ref,
                   .wait = accountant().wait_of(pause, Phase::lock, pause.begin, end),
                   .still_waiting = pause.is_open(),
                   .by_worker = pause.by_worker},
                  accountant().work_of(thread, end));
}

std::vector<UnreadInput> ThreadTracker::unread_input(const Accountant& accountant) const {
    std::vector<UnreadInput> inputs;
    for (const auto& [socket, span] : inboxes_.neglected()) {
        UnreadInput& input = inputs.emplace_back(UnreadInput{socket, span.length()});
        blockers::explain_unread(accountant, {socket.pid, Phase::socket_queue, span}, socket.flow.socket,
                                 nullptr, input.blockers);
    }
    return inputs;
}

void ThreadTracker::add_unseen_work(const Accountant& accountant, Time now, TraceFacts& facts) const {
    facts.unread_input = unread_input(accountant);
    for (const Thread* thread : table_.in_order()) {
        if (auto running = accountant.describe_if_running(*thread, now))
            facts.running_threads.push_back(std::move(*running));
    }
}

void ThreadTracker::add_blocked_threads(const Accountant& accountant, Snapshot& snapshot) const {
    add_unseen_work(accountant, snapshot.now, snapshot.facts);
    for (const Thread* thread : table_.in_order()) {
        std::optional<BlockedThread> blocked = accountant.describe_if_blocked(*thread, snapshot.now);
        if (!blocked) continue;
        if (blocked->wait.lock)
            snapshot.open_lock_waits.push_back({blocked->thread, blocked->wait, blocked->call, true});
        snapshot.facts.blocked_threads.push_back(std::move(*blocked));
    }
}

void ThreadTracker::finish(Time end, TraceFacts& facts) {
    add_unseen_work(accountant(), end, facts);
    for (Thread* thread : table_.in_order()) {
        std::optional<BlockedThread> blocked = accountant().describe_if_blocked(*thread, end);
        if (!blocked) continue;
        Pause& pause = *thread->open_pause();
        // Kept for the call's own record, by when the holder's call may have been ended.
        pause.holder = blocked->wait.holder;
        pause.leak = blocked->wait.leak;
        if (blocked->wait.lock) report_lock_wait(*thread, pause, end);
        facts.blocked_threads.push_back(std::move(*blocked));
    }
}

}  // namespace rpcscope::correlate

#include "correlate/threads.h"

#include <algorithm>

namespace rpcscope {

void Threads::on(const ProcessNamed& event) {
    constexpr std::size_t most_processes = 4096;
    std::erase(exited_, event.pid);
    if (processes_.size() >= most_processes && !processes_.contains(event.pid)) {
        ++outbox_.missed[Miss::table_overflows];
        if (exited_.empty()) return;
        processes_.erase(exited_.front());
        exited_.erase(exited_.begin());
    }
    processes_[event.pid] = {event.pid, event.name};
}

void Threads::forget_process(std::uint32_t pid) {
    servers_.erase(pid);
    rules_.forget_process(pid);
    if (processes_.contains(pid) && std::ranges::count(exited_, pid) == 0) exited_.push_back(pid);
}

const ThreadHandle& Threads::find_or_add(std::uint32_t pid, std::uint32_t tid, Time time) {
    ThreadHandle& thread = threads_[tid];
    if (!thread || thread->ref.pid != pid) thread = std::make_shared<Thread>(pid, tid, time);
    return thread;
}

const ThreadHandle& Threads::running(std::uint32_t pid, std::uint32_t tid, Time time) {
    const ThreadHandle& thread = find_or_add(pid, tid, time);
    thread->seen_running(time);
    return thread;
}

ThreadHandle Threads::find(std::uint32_t tid) const {
    const auto found = threads_.find(tid);
    return found == threads_.end() ? nullptr : found->second;
}

void Threads::on(const ThreadNamed& event) {
    find_or_add(event.pid, event.tid, event.time)->ref.name = event.name;
}

void Threads::on(const ThreadChanged& event) {
    Thread& thread = *find_or_add(event.pid, event.tid, event.time);
    switch (event.kind) {
        case ThreadChanged::Kind::preempted: begin_pause(thread, Pause::Kind::preempted, event.time); break;
        case ThreadChanged::Kind::events_lost: thread.lose_track(event.time); break;
        case ThreadChanged::Kind::exited:
            // It never ends, so a call that the thread left behind is charged no more of its time.
            thread.begin_pause(Pause::Kind::unknown, event.time);
            thread.serve(nullptr, event.time);
            threads_.erase(event.tid);
            break;
    }
}

void Threads::on(const ThreadBlocked& event) {
    Thread& thread = *find_or_add(event.pid, event.tid, event.time);
    Pause& pause = begin_pause(thread, Pause::Kind::blocked, event.time);
    pause.cause = event;
    pause.owner_seen_at = event.time;
    pause.place = &rules_.place_of(event);
    if (!thread.awaited.empty()) pause.awaited = thread.awaited.front();
}

void Threads::on(const ThreadResumed& event) {
    Thread& thread = *find_or_add(event.pid, event.tid, event.time);
    Pause* pause = thread.end_pause(event);
    if (pause == nullptr || pause->kind != Pause::Kind::blocked) return;
    if (pause->cause.kind == WaitKind::condition && !pause->place->is_idle()) {
        if (const ThreadHandle waker = find(event.waker_tid)) note_waker(*pause, *waker, pause->woken);
    }
    if (rules_.is_known_lock(*pause)) report_lock_wait(thread, *pause, event.time);
}

void Threads::on(const FutexWake& event) {
    const ThreadHandle waker = running(event.pid, event.tid, event.time);
    const ThreadHandle woken = find(event.woken_tid);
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
    if (event.stack && could_be_lock) blame_release(*waker, event, *pause);
}

void Threads::on(const ThreadSampled& event) {
    Thread& thread = *running(event.pid, event.tid, event.time);
    if (event.time <= thread.last_reply_end)
        return outbox_.send(CpuSample{thread.ref, event.stack, thread.last_replied_to}, nullptr);
    outbox_.send(CpuSample{thread.ref, event.stack}, ask_work(thread, event.time));
}

std::vector<std::uint32_t> Threads::threads_of(std::uint32_t pid) const {
    std::vector<std::uint32_t> tids;
    for (const auto& [tid, thread] : threads_) {
        if (thread->ref.pid == pid) tids.push_back(tid);
    }
    std::ranges::sort(tids);
    return tids;
}

Pause& Threads::begin_pause(Thread& thread, Pause::Kind kind, Time time) {
    bound_history(thread);
    return thread.begin_pause(kind, time);
}

// The first pauses stay as they are, because where a call's work began is often found out only later.
void Threads::bound_history(Thread& thread) {
    constexpr std::size_t most = 160;
    constexpr std::ptrdiff_t kept_at_each_end = 48;
    auto& pauses = thread.pauses;
    if (pauses.size() < most) return;
    const Time idle_end = last_idle_end(thread, Pause::not_yet);
    if (thread.serving() == nullptr) thread.start_afresh(idle_end);
    if (pauses.size() < most) return;

    const auto first = pauses.begin() + kept_at_each_end;
    const auto last = pauses.end() - kept_at_each_end;
    Pause fold{.kind = Pause::Kind::folded, .begin = first->begin, .woken = last->begin, .end = last->begin};
    auto account = std::make_shared<Account>();
    charge(thread, fold.begin, fold.end, *account);
    fold.folded = std::move(account);
    *first = std::move(fold);
    pauses.erase(first + 1, last);
}

void Threads::note_waker(Pause& pause, const Thread& waker, Time woken) {
    if (pause.woken_by != WakeCause::unknown) return;
    // One thread may send a call for another, and a third read the reply, as in ntirpc.
    if (waker.last_answer && waker.last_answer_at >= pause.begin && waker.last_answer_at <= woken) {
        pause.woken_by = WakeCause::own_call;
        pause.awaited = waker.last_answer;
    } else if (waker.has_replied || waker.was_woken_for_call) {
        pause.woken_by = WakeCause::worker;
    }
}

void Threads::note_reply(Thread& thread, ThreadModel fits) {
    thread.has_replied = true;
    const auto process = processes_.find(thread.ref.pid);
    if (process == processes_.end() || process->second.model == ThreadModel::inline_calls) return;
    process->second.model = fits;
}

ThreadModel Threads::model_of(std::uint32_t pid) const {
    const auto process = processes_.find(pid);
    return process == processes_.end() ? ThreadModel::unknown : process->second.model;
}

const CallRef* Threads::current_call(Thread& thread, Time now) {
    if (observed_ && observed_->contains(thread.ref.tid)) return &observed_->at(thread.ref.tid);
    const bool still_on_it = thread.serving() != nullptr &&
                             !thread.lost_track_since(thread.serving_since()) &&
                             !first_idle(thread, thread.serving_since(), now);
    return still_on_it ? thread.serving() : nullptr;
}

std::shared_ptr<const Work> Threads::ask_work(Thread& thread, Time now) {
    if (const CallRef* call = current_call(thread, now))
        return std::make_shared<const Work>(Work{*call, true});
    const bool is_listener = thread.has_read_call && !thread.has_replied;
    const bool serves_nothing = !servers_.contains(thread.ref.pid);
    if (observed_ || is_listener || serves_nothing || model_of(thread.ref.pid) == ThreadModel::inline_calls)
        return nullptr;
    return thread.ask_later(now);
}

std::optional<Time> Threads::first_idle(Thread& thread, Time from, Time to) {
    for (std::size_t index = thread.first_pause_after(from); index < thread.pauses.size(); ++index) {
        const Pause& pause = thread.pauses[index];
        if (pause.begin >= to) break;
        if (pause.could_be_idle() && !rules_.phase_of(pause)) return std::max(from, pause.begin);
    }
    return std::nullopt;
}

Time Threads::last_idle_end(Thread& thread, Time time) {
    const auto idle = std::find_if(thread.pauses.rbegin(), thread.pauses.rend(), [&](const Pause& pause) {
        return !pause.is_open() && pause.end <= time && pause.could_be_idle() && !rules_.phase_of(pause);
    });
    return idle == thread.pauses.rend() ? thread.known_since() : idle->woken;
}

// A thread with no call that sleeps or waits on a condition is a timer or a spare worker, as far as is known.
bool Threads::is_notable(Thread& thread, const Pause& pause) {
    if (rules_.is_known_lock(pause) || !pause.could_be_idle()) return true;
    if (thread.serving() != nullptr || (observed_ && observed_->contains(thread.ref.tid)))
        return pause.place->work_votes > 0 || pause.cause.kind != WaitKind::poll;
    return (pause.place->is_work() && (thread.has_replied || thread.was_woken_for_call)) || pause.awaited;
}

std::vector<Thread*> Threads::in_order() const {
    std::vector<Thread*> threads;
    for (const auto& [tid, thread] : threads_) threads.push_back(thread.get());
    std::ranges::sort(threads, {}, [](const Thread* thread) { return thread->ref.tid; });
    return threads;
}

std::optional<BlockedThread> Threads::describe_if_blocked(Thread& thread, Time now) {
    std::optional<Wait> wait = current_wait(thread, now);
    if (!wait || !is_notable(thread, *thread.open_pause())) return std::nullopt;
    const CallRef* call = current_call(thread, now);
    return BlockedThread{
        .thread = thread.ref,
        .wait = std::move(*wait),
        .call = call != nullptr ? std::optional(*call) : std::nullopt,
        .began_before_trace = thread.open_pause()->cause.before_trace,
    };
}

void Threads::complete(TraceFacts& facts) const {
    facts.deadlocks = find_deadlocks(facts.blocked_threads);
    for (const auto& [pid, process] : processes_) facts.processes.push_back(process);
}

void Threads::glance(Glance& glance) {
    for (Thread* thread : in_order()) {
        std::optional<BlockedThread> blocked = describe_if_blocked(*thread, glance.now);
        if (!blocked) continue;
        if (blocked->wait.lock)
            glance.open_lock_waits.push_back({blocked->thread, blocked->wait, blocked->call, true});
        glance.facts.blocked_threads.push_back(std::move(*blocked));
    }
    complete(glance.facts);
}

void Threads::finish(Time end, TraceFacts& facts) {
    for (Thread* thread : in_order()) {
        std::optional<BlockedThread> blocked = describe_if_blocked(*thread, end);
        if (!blocked) continue;
        Pause& pause = *thread->open_pause();
        // Kept for the call's own record, by when the holder's call may have been ended.
        pause.holder = blocked->wait.holder;
        if (blocked->wait.lock) report_lock_wait(*thread, pause, end);
        facts.blocked_threads.push_back(std::move(*blocked));
    }
    complete(facts);
}

}  // namespace rpcscope

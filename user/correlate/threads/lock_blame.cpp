#include "correlate/threads/lock_blame.h"

#include <algorithm>
#include <map>
#include <utility>

#include "correlate/threads/accountant.h"

namespace rpcscope::correlate {
namespace {

// In a deadlock, the chain of holders has no end.
constexpr int longest_chain = 3;
// A cycle of shorter waits may be an owner that was read just before it let go.
constexpr Duration shortest_deadlock = std::chrono::milliseconds(50);

// Likewise, only a wait this long shows that its lock is going nowhere.
constexpr Duration shortest_hang = std::chrono::milliseconds(100);
// A holder may still be running when the first waiter comes.
constexpr Duration suspect_grace = std::chrono::milliseconds(20);
// Each waiter of a hung server asks about all the others.
constexpr std::size_t most_threads_searched = 2048;

bool is_lasting(const Pause& pause, const Wait& wait) {
    return pause.is_open() && wait.start + wait.duration - pause.begin >= shortest_hang;
}

bool is_in_same_function(const Pause& one, const Pause& other) {
    return one.place == other.place || one.place->lock_names.is_of_same_function(other.place->lock_names);
}

Time last_change_of_call(const Thread& thread) {
    return std::max(thread.last_reply_end, thread.serving() != nullptr ? thread.serving_since() : Time{});
}

bool is_between_calls(const Accountant& accountant, const Thread& thread, Time now) {
    const Pause& pause = *thread.open_pause();
    const WaitRules& rules = accountant.context().rules;
    if (pause.kind != Pause::Kind::blocked || now - pause.begin < shortest_hang) return false;
    if (rules.is_idle(pause)) return true;
    if (!rules.looks_idle(pause) || thread.serving() != nullptr) return false;
    // A timer thread may rest with a lock that it means to keep, but not a pool's thread or an event loop.
    return pause.cause.kind == WaitKind::poll || rules.is_in_pool(pause);
}

int chain_length(const Wait& wait) {
    const Holder* next = wait.holder ? wait.holder.get() : wait.waker.get();
    if (next == nullptr) return 0;
    return 1 + (next->blocked_in ? chain_length(*next->blocked_in) : 0);
}

const Pause* last_wait_for(std::uint64_t lock, const Thread& thread, Time woken_after) {
    for (auto pause = thread.pauses.rbegin(); pause != thread.pauses.rend() && pause->woken > woken_after;
         ++pause) {
        if (pause->is_plain_lock() && pause->cause.address == lock && !pause->is_open()) return &*pause;
    }
    return nullptr;
}

std::shared_ptr<Holder> describe_holder(const Accountant& accountant, const Thread& thread, Time from,
                                        Time to, int depth) {
    Account held;
    accountant.charge(thread, from, to, held, depth + 1);
    auto holder = std::make_shared<Holder>();
    holder->thread = thread.ref;
    holder->is_worker = accountant.is_worker(thread);
    holder->work = accountant.work_of(thread, to);
    holder->doing =
        *std::ranges::max_element(all_phases, {}, [&](Phase phase) { return held.phases[phase]; });
    if (holder->doing == Phase::cpu) holder->running = held.running;
    std::erase_if(held.waits, [&](const Wait& wait) { return wait.phase != holder->doing; });
    if (held.waits.empty()) return holder;
    Wait& longest = *std::ranges::max_element(held.waits, {}, &Wait::duration);
    if (chain_length(longest) >= longest_chain) longest.holder = longest.waker = nullptr;
    holder->blocked_in = std::make_shared<const Wait>(std::move(longest));
    return holder;
}

}  // namespace

bool LockBlame::was_passed_over(const Pause& pause) const {
    const LockHolds* holds = holds_.find({pause.cause.pid, pause.cause.address});
    return holds != nullptr && holds->latest_release > pause.begin;
}

// In a convoy each waiter wakes the next, so the waker is to blame only if it kept the lock for longer than
// the thread at the head of the chain did.
void LockBlame::note_release(const Accountant& accountant, const Thread& waker, const FutexWake& wake,
                             Pause& pause) {
    LockHolds& holds = holds_.touch({wake.pid, pause.cause.address});
    Time from = std::exchange(holds.latest_release, wake.time);
    // The release that let the waker in was not seen, as when its own wait was short.
    if (const Pause* own = last_wait_for(pause.cause.address, waker, std::max(from, pause.begin))) {
        holds.add({from, own->woken, own->holder});
        from = own->woken;
    }
    const Time waited_from = std::max(from, pause.begin);
    const LockHolds::Hold* earlier = holds.longest_since(pause.begin);
    if (earlier != nullptr && earlier->length_since(pause.begin) >= wake.time - waited_from) {
        pause.holder = earlier->holder;
        return;
    }
    const std::shared_ptr<Holder> holder = describe_holder(accountant, waker, waited_from, wake.time, 0);
    holder->stack = wake.stack;
    holder->released = true;
    // It had the lock before its present call began, so that call did not take it.
    if (pause.cause.owner_tid == waker.ref.tid && from <= pause.begin && waker.serving() != nullptr &&
        waker.serving_since() > pause.begin)
        holder->work = Work();
    holds.add({from, wake.time, holder});
    pause.holder = holder;
}

void LockBlame::explain(const Accountant& accountant, const Pause& pause, Wait& wait, int depth) const {
    (wait.lock ? wait.holder : wait.waker) = pause.holder;
    wait.leak = pause.leak;
    if (pause.holder) return;
    if (pause.is_plain_lock() && depth < longest_chain) explain_by_owner(accountant, pause, wait, depth);
    const bool may_be_lock =
        wait.lock || (wait.phase == Phase::wait && pause.cause.kind == WaitKind::condition);
    if (wait.holder || wait.leak != Leak::none || depth > 0 || !may_be_lock || !is_lasting(pause, wait))
        return;
    if (const Thread* suspect = only_suspect(accountant, pause))
        wait.waker = accountant.describe_at(*suspect, suspect->open_pause()->begin, longest_chain - 1);
}

// Nobody woke it: the wait has not ended, or it timed out. That leaves the owner that the lock records.
void LockBlame::explain_by_owner(const Accountant& accountant, const Pause& pause, Wait& wait,
                                 int depth) const {
    const LockHolds* holds = holds_.find({pause.cause.pid, pause.cause.address});
    const Time released = holds != nullptr ? holds->latest_release : Time{};
    if (released > pause.owner_seen_at && released <= pause.woken) return;
    const ThreadHandle owner = threads_.find(pause.cause.owner_tid);
    const bool lasts = is_lasting(pause, wait);
    if (!owner) {
        if (lasts && (pause.cause.owner_exited || pause.cause.owner_tid != 0)) wait.leak = Leak::owner_exited;
        return;
    }
    const Time until = wait.start + wait.duration;
    const Pause* blocked = owner->open_pause();
    if (lasts && blocked != nullptr && is_between_calls(accountant, *owner, until)) {
        wait.leak = Leak::owner_idle;
    } else if (lasts && pause.cause.kind == WaitKind::mutex &&
               last_change_of_call(*owner) > std::max(released, held_since(pause))) {
        wait.leak = Leak::call_answered;
    }
    const std::shared_ptr<Holder> holder = describe_holder(accountant, *owner, pause.begin, until, depth);
    if (blocked != nullptr) holder->stack = blocked->cause.stack;
    if (wait.leak != Leak::none ||
        (owner->serving() != nullptr && owner->serving_since() > pause.owner_since))
        holder->work = Work();
    wait.holder = holder;
}

Time LockBlame::held_since(const Pause& pause) const {
    Time since = pause.owner_since;
    if (threads_.size() > most_threads_searched) return since;
    threads_.for_each_of(pause.cause.pid, [&](const Thread& thread) {
        const Pause* other = thread.open_pause();
        if (other != nullptr && other->is_plain_lock() && other->cause.address == pause.cause.address &&
            other->cause.owner_tid == pause.cause.owner_tid)
            since = std::min(since, other->owner_since);
    });
    return since;
}

// Readers of a rwlock, and the holder of a lock made of condition variables, are recorded nowhere. But the
// holder is at work and has not moved on, so if all such threads are at one other place, it is one of them.
const Thread* LockBlame::only_suspect(const Accountant& accountant, const Pause& pause) const {
    if (threads_.size() > most_threads_searched) return nullptr;
    const WaitRules& rules = accountant.context().rules;
    std::vector<const Thread*> suspects;
    std::size_t waiters = 0;
    threads_.for_each_of(pause.cause.pid, [&](const Thread& thread) {
        const Pause* other = thread.open_pause();
        if (other == nullptr || other->kind != Pause::Kind::blocked) return;
        const bool waits_too = other->cause.address == pause.cause.address;
        waiters += waits_too ? 1 : 0;
        // A lock's readers and writers can wait in one function, on two condition variables.
        if (!waits_too && !is_in_same_function(*other, pause) &&
            other->begin <= pause.begin + suspect_grace && !rules.looks_idle(*other) &&
            accountant.is_worker(thread))
            suspects.push_back(&thread);
    });
    const bool is_lock = rules.is_known_lock(pause) || pause.place->is_lock_like || waiters >= 2;
    if (!is_lock || suspects.empty()) return nullptr;
    const Thread* first =
        *std::ranges::min_element(suspects, {}, [](const Thread* thread) { return thread->ref.tid; });
    const auto is_with_first = [&](const Thread* thread) {
        return is_in_same_function(*thread->open_pause(), *first->open_pause());
    };
    return std::ranges::all_of(suspects, is_with_first) ? first : nullptr;
}

std::vector<Deadlock> find_deadlocks(const std::vector<BlockedThread>& blocked) {
    std::map<std::uint32_t, const BlockedThread*> unvisited;
    for (const BlockedThread& thread : blocked) {
        const bool long_enough = thread.began_before_trace || thread.wait.duration >= shortest_deadlock;
        if (thread.wait.holder && !thread.wait.holder->released && long_enough)
            unvisited[thread.thread.tid] = &thread;
    }
    std::vector<Deadlock> deadlocks;
    while (!unvisited.empty()) {
        std::vector<BlockedThread> path;
        std::uint32_t next = unvisited.begin()->first;
        while (auto step = unvisited.extract(next)) {
            path.push_back(*step.mapped());
            next = path.back().wait.holder->thread.tid;
        }
        const auto cycle =
            std::ranges::find(path, next, [](const BlockedThread& thread) { return thread.thread.tid; });
        if (cycle != path.end()) deadlocks.push_back({{cycle, path.end()}});
    }
    return deadlocks;
}

}  // namespace rpcscope::correlate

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

int chain_length(const Wait& wait) {
    if (!wait.holder) return 0;
    return 1 + (wait.holder->blocked_in ? chain_length(*wait.holder->blocked_in) : 0);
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
    holder->work = accountant.work_of(thread, to);
    holder->doing =
        *std::ranges::max_element(all_phases, {}, [&](Phase phase) { return held.phases[phase]; });
    std::erase_if(held.waits, [&](const Wait& wait) { return wait.phase != holder->doing; });
    if (held.waits.empty()) return holder;
    Wait& longest = *std::ranges::max_element(held.waits, {}, &Wait::duration);
    if (chain_length(longest) >= longest_chain) longest.holder = nullptr;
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
    holds.add({from, wake.time, holder});
    pause.holder = holder;
}

std::shared_ptr<const Holder> LockBlame::holder_of(const Accountant& accountant, const Pause& pause,
                                                   Time until, int depth) const {
    if (pause.holder || depth >= longest_chain) return pause.holder;
    // Nobody woke it: the wait has not ended, or it timed out. That leaves the owner that the lock records.
    if (!pause.is_plain_lock() || pause.cause.owner_tid == 0) return nullptr;
    const LockHolds* holds = holds_.find({pause.cause.pid, pause.cause.address});
    const bool is_outdated = holds != nullptr && holds->latest_release > pause.owner_seen_at &&
                             holds->latest_release <= pause.woken;
    const ThreadHandle owner = threads_.find(pause.cause.owner_tid);
    if (is_outdated || !owner) return nullptr;
    const std::shared_ptr<Holder> holder = describe_holder(accountant, *owner, pause.begin, until, depth);
    if (const Pause* blocked = owner->open_pause()) holder->stack = blocked->cause.stack;
    return holder;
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

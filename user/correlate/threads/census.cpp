#include "correlate/threads/census.h"

#include <algorithm>
#include <map>

#include "correlate/threads/accountant.h"

namespace rpcscope::correlate {
namespace {

/// Some threads, and the one with the lowest id, so that every run names the same.
struct Group {
    std::uint32_t count = 0;
    const Thread* first = nullptr;

    void add(const Thread& thread) {
        ++count;
        if (first == nullptr || thread.ref.tid < first->ref.tid) first = &thread;
    }
};

bool is_pool_wait(WaitKind kind) {
    return kind == WaitKind::condition || kind == WaitKind::other_futex;
}

}  // namespace

Census Census::take(const Accountant& accountant, std::uint32_t pid, Time instant) {
    auto& threads = accountant.context().threads;
    auto& rules = accountant.context().rules;
    Census census;
    std::map<std::uint64_t, Group> blocked_by_place;
    std::map<std::uint64_t, std::uint32_t> unproved_spares_by_entry;
    Group busy;
    Group stopped;
    Group blocked_helpers;
    threads.for_each_of(pid, [&](const Thread& thread) {
        if (thread.first_seen > instant) return;
        const Pause* pause = Accountant::long_pause_at(thread, instant);
        const bool is_asleep =
            pause != nullptr && pause->kind == Pause::Kind::blocked && instant < pause->woken;
        const bool is_worker = threads.is_worker(thread);
        if (const auto idle = pause == nullptr ? thread.idle_wait_at(instant) : std::nullopt) {
            if (is_pool_wait(*idle)) ++census.spare;
        } else if (!is_asleep) {
            const bool is_runnable = pause != nullptr && pause->kind <= Pause::Kind::blocked;
            if (is_worker) is_runnable ? void(++census.runnable) : busy.add(thread);
            census.has_runnable_helper |= is_runnable && !is_worker;
        } else if (pause->cause.stopped) {
            stopped.add(thread);
        } else if (!rules.looks_idle(*pause)) {
            if (is_worker || rules.is_in_handler(*pause)) {
                blocked_by_place[pause->cause.place].add(thread);
            } else if (!pause->could_be_idle()) {
                blocked_helpers.add(thread);
            }
        } else if (is_pool_wait(pause->cause.kind)) {
            ++(is_worker || pause->place->is_idle() ? census.spare
                                                    : unproved_spares_by_entry[pause->place->shape.entry]);
        }
    });

    census.busy = busy.count;
    Group commonest;
    for (const auto& [place, group] : blocked_by_place) {
        census.blocked += group.count;
        if (group.count > commonest.count) commonest = group;
    }
    if (commonest.first != nullptr) {
        // A thread that has had no call yet belongs to the pool if it started where the workers did.
        const std::uint64_t entry = Accountant::long_pause_at(*commonest.first, instant)->place->shape.entry;
        if (entry != 0) census.spare += unproved_spares_by_entry[entry];
    }
    if (const Thread* occupant = commonest.count >= busy.count ? commonest.first : busy.first)
        census.occupant = accountant.describe_at(*occupant, instant);
    if (blocked_helpers.first != nullptr)
        census.blocked_helper = accountant.describe_at(*blocked_helpers.first, instant);
    if (stopped.first != nullptr) census.stopped = accountant.describe_at(*stopped.first, instant);
    return census;
}

}  // namespace rpcscope::correlate

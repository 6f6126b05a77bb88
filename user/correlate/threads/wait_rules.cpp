#include "correlate/threads/wait_rules.h"

#include <algorithm>
#include <cctype>
#include <string_view>

namespace rpcscope::correlate {
namespace {

constexpr std::size_t most_places = 32 * 1024;

bool has_timeout(const StackRef& stack) {
    return stack && std::ranges::any_of(stack->frames, [](const Frame& frame) {
               return frame.name.starts_with("pthread_cond_timedwait");
           });
}

// "Afs_Lock_Obtain" and "lock_volume", but not "read_block" or "clock_tick".
bool is_lock_function_name(std::string name) {
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    if (name.find("+0x") != std::string::npos) return false;
    for (std::size_t at = name.find("lock"); at != std::string::npos; at = name.find("lock", at + 1)) {
        if (at == 0 || (name[at - 1] != 'b' && name[at - 1] != 'c')) return true;
    }
    return false;
}

/// On a semaphore, or in a poll that is not for one file or socket.
bool waits_for_any_event(const Pause& pause) {
    const WaitKind kind = pause.cause.kind;
    return kind == WaitKind::other_futex ||
           (kind == WaitKind::poll && pause.cause.target.kind == WaitTarget::Kind::none);
}

// A logger or a timer between jobs. Whoever wakes it is giving it work, and held nothing that it wanted.
bool is_idle_helper(const Pause& pause) {
    return !pause.by_worker && pause.place->shape.is_shallow && pause.place->work_votes == 0;
}

}  // namespace

WaitPlace& WaitRules::place_of(const ThreadBlocked& blocked) {
    if (const auto known = places_.find(blocked.place); known != places_.end()) return *known->second;
    if (places_.size() >= most_places) {
        ++missed_[Miss::table_overflows];
        return overflow_ = {};
    }
    if (unused_.empty()) unused_.push_back(&storage_.emplace_back());
    WaitPlace& place = *(places_[blocked.place] = unused_.back());
    unused_.pop_back();
    const Frame* caller = blocked.stack ? innermost_own_frame(*blocked.stack) : nullptr;
    // An inferred name may be that of other code, which was inlined into the function.
    const bool is_in_lock_function =
        caller != nullptr && !caller->inferred && is_lock_function_name(caller->name);
    return place = {.pid = blocked.pid,
                    .is_timed = has_timeout(blocked.stack),
                    .is_in_lock_function = is_in_lock_function,
                    .shape = shape_of(blocked.stack),
                    .lock_names = LockNames(blocked.stack)};
}

void WaitRules::note_entry(const ThreadBlocked& blocked, std::uint64_t entry) {
    Entry& known = entries_.touch({blocked.pid, entry});
    known.is_shared = known.is_shared || (known.tid != 0 && known.tid != blocked.tid);
    known.tid = blocked.tid;
}

void WaitRules::note_back_end(Pause& pause, const ThreadResumed& resumed) {
    constexpr Duration shortest_silence = std::chrono::milliseconds(50);
    const Time read_at = resumed.back_end_read_at.value_or(Time{});
    if (!resumed.back_end || read_at < pause.begin || pause.woken_by != WakeCause::unknown) return;
    pause.back_end = resumed.back_end;
    WaitPlace& place = *pause.place;
    if (!std::exchange(place.has_back_end, true)) place.back_end = pause.back_end;
    if (place.back_end && *place.back_end != *pause.back_end) place.back_end = nullptr;

    // Ceph's MDS keeps its journal on the OSDs, so it falls silent with one, and answers just after it.
    const Duration silence = read_at - pause.begin;
    if (silence < shortest_silence || !pause.by_worker) return;
    const bool follows = recovery_.back_end && read_at >= recovery_.at &&
                         read_at - recovery_.at <= silence / 10 &&
                         recovery_.silent_since <= pause.begin + silence / 2;
    if (!follows) {
        recovery_ = {pause.back_end, pause.begin, read_at};
    } else if (*recovery_.back_end != *pause.back_end) {
        pause.first_to_answer = recovery_.back_end;
    }
}

void WaitRules::forget_process(std::uint32_t pid) {
    listeners_.erase(pid);
    absl::erase_if(places_, [&](const auto& entry) {
        if (entry.second->pid == pid) unused_.push_back(entry.second);
        return entry.second->pid == pid;
    });
}

bool WaitRules::is_in_pool(const Pause& pause) const {
    const Entry* entry = entries_.find({pause.cause.pid, pause.place->shape.entry});
    return entry != nullptr && entry->is_shared;
}

bool WaitRules::is_in_handler(const Pause& pause) const {
    if (pause.kind != Pause::Kind::blocked || is_idle(pause)) return false;
    const PlaceShape& shape = pause.place->shape;
    if (shape.is_under_rpc_library) return true;
    // Interpreters idle deep in their own frames, on a semaphore or in an event loop.
    return shape.is_deep && !waits_for_any_event(pause) && listeners_.contains(pause.cause.pid) &&
           is_in_pool(pause);
}

bool WaitRules::is_in_handler(std::uint32_t pid, const PlaceShape& shape) const {
    return listeners_.contains(pid) &&
           (shape.is_under_rpc_library || (shape.is_deep && entries_.find({pid, shape.entry}) != nullptr));
}

bool WaitRules::looks_idle(const Pause& pause) const {
    if (!pause.could_be_idle()) return false;
    const bool waits_for_event = pause.cause.kind == WaitKind::condition || waits_for_any_event(pause);
    return is_idle(pause) ||
           (waits_for_event && pause.place->shape.is_shallow && pause.place->work_votes == 0);
}

bool WaitRules::is_known_lock(const Pause& pause) const {
    if (pause.is_plain_lock()) return true;
    return pause.kind == Pause::Kind::blocked && pause.cause.kind == WaitKind::condition &&
           !pause.place->is_idle() && !is_idle_helper(pause) && !pause.back_end &&
           pause.woken_by <= WakeCause::worker &&
           (pause.place->is_in_lock_function ||
            (pause.place->work_votes > 0 &&
             condition_locks_.find({pause.cause.pid, pause.cause.address}) != nullptr));
}

std::optional<Phase> WaitRules::phase_of(const Pause& pause) const {
    if (pause.is_plain_lock()) return Phase::lock;
    const WaitKind kind = pause.cause.kind;
    if (kind == WaitKind::file_system) return Phase::io;
    if (pause.could_be_idle() && pause.place->is_idle()) return std::nullopt;
    if (kind == WaitKind::socket_send || kind == WaitKind::socket_receive) {
        if (served_sockets_.find(pause.cause.socket) == nullptr || pause.awaited) return Phase::downstream;
        return kind == WaitKind::socket_send ? std::optional(Phase::send) : std::nullopt;
    }
    if (kind == WaitKind::condition) return phase_of_condition(pause);
    const bool may_await = kind == WaitKind::poll || kind == WaitKind::other_futex;
    return (pause.awaited || pause.back_end) && may_await ? Phase::downstream : Phase::wait;
}

Phase WaitRules::phase_of_condition(const Pause& pause) const {
    if (pause.woken_by == WakeCause::own_call || pause.back_end) return Phase::downstream;
    // A proxy's receiving thread can be one of its workers, so an open call of its own comes first.
    if (pause.awaited &&
        (pause.woken_by != WakeCause::worker || pause.awaited->procedure.protocol != Protocol::rx)) {
        return Phase::downstream;
    }
    if (is_idle_helper(pause)) return Phase::wait;
    if (pause.woken_by == WakeCause::unknown && pause.place->has_back_end) return Phase::downstream;
    if (pause.woken_by == WakeCause::worker || is_known_lock(pause)) return Phase::lock;
    // By the place, which also covers a wait that timed out or has not ended.
    const WaitPlace& place = *pause.place;
    if (place.receive_wakes + place.send_wakes == 0) return Phase::wait;
    return place.receive_wakes > place.send_wakes ? Phase::receive : Phase::send;
}

Lock WaitRules::lock_of(const Pause& pause) {
    Lock lock{pause.cause.pid, pause.cause.address, LockKind::condition};
    pause.place->lock_names.name(lock, pause.cause.lock_name);
    if (pause.cause.kind == WaitKind::mutex) lock.kind = LockKind::mutex;
    if (pause.cause.kind == WaitKind::rwlock) lock.kind = LockKind::rwlock;
    if (pause.cause.kind == WaitKind::allocator) lock.kind = LockKind::allocator;
    return lock;
}

}  // namespace rpcscope::correlate

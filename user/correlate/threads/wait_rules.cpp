#include "correlate/threads/wait_rules.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string_view>

namespace rpcscope::correlate {
namespace {

constexpr std::size_t most_places = 32 * 1024;

bool is_library_frame(const Frame& frame) {
    const std::string_view path = frame.module ? frame.module->path : std::string_view();
    const std::string_view file = path.substr(path.find_last_of('/') + 1);
    const auto in_library = [&](std::string_view prefix) { return file.starts_with(prefix); };
    const auto named = [&](std::string_view prefix) { return frame.name.starts_with(prefix); };
    return std::ranges::any_of(std::array{"libc.so", "libc-", "libpthread", "libstdc++"}, in_library) ||
           std::ranges::any_of(std::array{"std::", "__gthread", "pthread_", "__lll_", "__futex"}, named);
}

Label caller_of(const StackRef& stack) {
    if (!stack) return nullptr;
    const auto caller = std::find_if_not(stack->frames.rbegin(), stack->frames.rend(), is_library_frame);
    return caller == stack->frames.rend() ? nullptr : std::make_shared<const std::string>(caller->name);
}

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
    const Label caller = caller_of(blocked.stack);
    return place = {.pid = blocked.pid,
                    .is_timed = has_timeout(blocked.stack),
                    .is_in_lock_function = caller && is_lock_function_name(*caller),
                    .caller = caller};
}

void WaitRules::forget_process(std::uint32_t pid) {
    absl::erase_if(places_, [&](const auto& entry) {
        if (entry.second->pid == pid) unused_.push_back(entry.second);
        return entry.second->pid == pid;
    });
}

bool WaitRules::is_known_lock(const Pause& pause) const {
    if (pause.is_plain_lock()) return true;
    return pause.kind == Pause::Kind::blocked && pause.cause.kind == WaitKind::condition &&
           !pause.place->is_idle() && pause.woken_by <= WakeCause::worker &&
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
    return pause.awaited && may_await ? Phase::downstream : Phase::wait;
}

Phase WaitRules::phase_of_condition(const Pause& pause) const {
    if (pause.woken_by == WakeCause::own_call) return Phase::downstream;
    // A proxy's receiving thread can be one of its workers, so an open call of its own comes first.
    if (pause.awaited &&
        (pause.woken_by != WakeCause::worker || pause.awaited->procedure.protocol != Protocol::rx)) {
        return Phase::downstream;
    }
    if (pause.woken_by == WakeCause::worker || is_known_lock(pause)) return Phase::lock;
    // By the place, which also covers a wait that timed out or has not ended.
    const WaitPlace& place = *pause.place;
    if (place.receive_wakes + place.send_wakes == 0) return Phase::wait;
    return place.receive_wakes > place.send_wakes ? Phase::receive : Phase::send;
}

Lock WaitRules::lock_of(const Pause& pause) {
    const bool is_global = pause.cause.lock_name != nullptr;
    Lock lock{pause.cause.pid, pause.cause.address, LockKind::condition,
              is_global ? pause.cause.lock_name : pause.place->caller, is_global};
    if (pause.cause.kind == WaitKind::mutex) lock.kind = LockKind::mutex;
    if (pause.cause.kind == WaitKind::rwlock) lock.kind = LockKind::rwlock;
    if (pause.cause.kind == WaitKind::allocator) lock.kind = LockKind::allocator;
    return lock;
}

}  // namespace rpcscope::correlate

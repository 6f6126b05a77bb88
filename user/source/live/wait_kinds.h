#pragma once

#include <cstdint>

#include "events/tasks.h"

namespace rpcscope::source {

/// What the kernel knows of a blocked thread, apart from its futex.
struct BlockedState {
    std::int32_t system_call = -1;  ///< Negative in a page fault.
    std::uint16_t file_type = 0;    ///< The S_IFMT bits of the descriptor being read or written, or 0.
    bool uninterruptible = false;
    bool in_iowait = false;
};

/// Null for a negative number.
Label system_call_name(std::int32_t number);

/// True if the system call's first argument is a descriptor, a path or a list of descriptors to poll.
bool has_target(std::int32_t system_call);

/// Once its target is known: an open that sleeps interruptibly on a local disk is not waiting for that disk,
/// but for another process's lease or for a FIFO's other end.
void tell_lease_from_disk(ThreadBlocked& blocked, bool uninterruptible);

/// Every futex wait is `other_futex` here; futex_wait_kind tells them apart.
WaitKind wait_kind(const BlockedState& state);

/// What the innermost frames say about a futex wait.
enum class FutexCaller : std::uint8_t { unknown, mutex, rwlock, condition, allocator, not_a_lock };
FutexCaller futex_caller(const Stack& stack);

/// `has_owner` says that the memory where a mutex keeps its owner holds a thread of this process.
WaitKind futex_wait_kind(FutexCaller caller, std::uint32_t operation, std::uint32_t expected, bool has_owner);

/// Where the lock or condition variable with this futex word begins.
std::uint64_t lock_address(WaitKind kind, std::uint64_t futex_address);

bool is_priority_inheriting(std::uint32_t futex_operation);

}  // namespace rpcscope::source

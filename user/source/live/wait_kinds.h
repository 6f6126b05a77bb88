#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "events/tasks.h"
#include "source/live/futex_callers.h"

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

/// `has_owner` says that the memory where a mutex keeps its owner holds a thread of this process.
WaitKind futex_wait_kind(FutexCaller caller, std::uint32_t operation, std::uint32_t expected, bool has_owner);

/// How far into a condition variable its futex words are. glibc 2.41 moved them, in a fix that can be
/// backported, so the version does not tell.
inline constexpr std::uint64_t old_condition_words_offset = 40;
inline constexpr std::uint64_t new_condition_words_offset = 32;

/// Which of the two it is, by the stack of a thread that waits on one. `stack` is the memory from `sp` up.
std::optional<std::uint64_t> condition_words_offset(std::uint64_t futex_address, std::uint64_t sp,
                                                    std::span<const std::uint8_t> stack);

/// Where the lock or condition variable with this futex word begins.
std::uint64_t lock_address(WaitKind kind, std::uint64_t futex_address,
                           std::uint64_t condition_offset = old_condition_words_offset);

bool is_priority_inheriting(std::uint32_t futex_operation);

}  // namespace rpcscope::source

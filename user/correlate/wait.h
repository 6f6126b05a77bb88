#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "correlate/call_ref.h"
#include "correlate/phases.h"
#include "events/stack.h"

namespace rpcscope::correlate {

enum class LockKind : std::uint8_t { mutex, rwlock, condition, allocator };

constexpr std::string_view name_of(LockKind kind) {
    return enum_name(kind, "mutex", "rwlock", "condition", "allocator");
}

/// A lock is identified by its process and address.
struct Lock {
    std::uint32_t pid = 0;
    std::uint64_t address = 0;
    LockKind kind = LockKind::mutex;
    /// A global's symbol, or for a lock on the heap the function that takes it. Null if neither is known.
    Label name;
    bool is_global = false;
    std::uint32_t part = 0;  ///< Which of several merged traces it belongs to.
};

struct ThreadRef {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    Label name;
};

struct Wait;

/// The thread that a lock wait is blamed on.
struct Holder {
    ThreadRef thread;
    /// Where it released the lock; if it has not, where it is blocked. Null if not known.
    StackRef stack;
    bool released = false;
    Work work;
    /// What took most of its time while the waiter waited, and its longest wait of that phase, if any.
    /// That wait can have a holder in turn; the chain is short and has no cycle.
    Phase doing = Phase::unattributed;
    std::shared_ptr<const Wait> blocked_in;

    [[nodiscard]] const CallRef* call() const { return work.call(); }
};

/// Time that one thread spent blocked at one place. Short waits at the same place are added together.
struct Wait {
    Phase phase = Phase::wait;
    Time start{};  ///< Of the first, if there are several.
    Duration duration{};
    std::uint32_t count = 1;
    std::uint32_t tid = 0;
    StackRef stack;            ///< Null if none could be taken.
    Label system_call;         ///< Null for a page fault.
    std::optional<Lock> lock;  ///< Set if it waited for a lock.
    std::shared_ptr<const CallRef>
        awaited;  ///< The call of its own that a `downstream` wait was for, or null.
    /// Null for a wait shorter than min_wait, and where the evidence names nobody.
    std::shared_ptr<const Holder> holder;
};

/// One wait for a lock, whether or not it delayed a call.
struct LockWait {
    ThreadRef waiter;
    Wait wait;                    ///< Its `lock` is set.
    std::optional<CallRef> call;  ///< What the waiter was serving.
    bool still_waiting = false;   ///< The trace ended first.
};

}  // namespace rpcscope::correlate

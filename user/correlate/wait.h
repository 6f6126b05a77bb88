#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "correlate/call_ref.h"
#include "correlate/phases.h"
#include "events/tasks.h"

namespace rpcscope::correlate {

enum class LockKind : std::uint8_t { mutex, rwlock, condition, allocator };

constexpr std::string_view name_of(LockKind kind) {
    return enum_name(kind, "mutex", "rwlock", "condition", "allocator");
}

/// Where a lock's name is from. All but the first are inferred.
enum class NameSource : std::uint8_t { symbols, place, expression };

/// A lock is identified by its process and address.
struct Lock {
    std::uint32_t pid = 0;
    std::uint64_t address = 0;
    LockKind kind = LockKind::mutex;
    /// By the rules in threads/lock_names.h. Null if nothing is known of it.
    Label name;
    bool is_global = false;
    std::uint32_t part = 0;  ///< Which of several merged traces it belongs to.
    NameSource named_by = NameSource::symbols;
    /// If the name is inferred, the one that it would have had otherwise, such as "server+0x4a040".
    Label plain_name;

    [[nodiscard]] bool is_inferred() const { return named_by != NameSource::symbols; }
};

struct ThreadRef {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    Label name;
};

struct Wait;

/// A thread that another waited for: a lock's holder, a waker, a socket's reader or a busy worker.
struct Holder {
    ThreadRef thread;
    /// Where it released the lock; if it has not, where it is blocked. Null if not known.
    StackRef stack;
    bool released = false;
    bool is_worker = false;  ///< It serves calls, even if its present one is not known.
    Work work;
    /// What took most of its time while the waiter waited, and its longest wait of that phase, if any.
    /// That wait can have a holder in turn; the chain is short and has no cycle.
    Phase doing = Phase::unattributed;
    std::shared_ptr<const Wait> blocked_in;
    StackRef running;  ///< If it was doing `cpu`: the frames that most of its samples share. May be null.

    [[nodiscard]] const CallRef* call() const { return work.call(); }
};

/// Why nobody will release a lock.
enum class Leak : std::uint8_t { none, owner_exited, owner_idle, call_answered };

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

    WaitKind kind = WaitKind::other;
    bool is_open = false;
    bool stopped = false;  ///< See ThreadBlocked.
    Leak leak = Leak::none;
    WaitTarget target;
    Label back_end;  ///< The address that a `downstream` wait was for, if it made no call that was seen.
    /// Another back end, which was silent at the same time and answered just before that one did.
    Label first_to_answer;
    /// For a wait with no `holder`: the thread that ended it. If it is open, the only one that could.
    std::shared_ptr<const Holder> waker;
};

/// What the server did, in part of a phase in which a call had no thread of its own.
struct Blocker {
    enum class Kind : std::uint8_t {
        reader,  ///< The thread that had to take the call's next step was doing something else.
        pool,    ///< Every worker was.
        nobody,  ///< Threads were free, and none took that step.
    };

    Kind kind = Kind::reader;
    Phase phase = Phase::socket_queue;
    Duration time{};
    std::uint32_t workers = 0;  ///< For `pool`: how many were blocked.
    /// For `pool`, one of those at the commonest place. Null if there is none to name.
    std::shared_ptr<const Holder> thread;
};

/// One wait for a lock, whether or not it delayed a call.
struct LockWait {
    ThreadRef waiter;
    Wait wait;                    ///< Its `lock` is set.
    std::optional<CallRef> call;  ///< What the waiter was serving.
    bool still_waiting = false;   ///< The trace ended first.
    bool by_worker = false;
};

}  // namespace rpcscope::correlate

#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "correlate/threads/lock_names.h"
#include "correlate/threads/stack_shape.h"
#include "correlate/wait.h"
#include "events/tasks.h"

namespace rpcscope::correlate {

/// Who ended a condition wait. For an Rx listener, the packet that it had just read says why.
enum class WakeCause : std::uint8_t { unknown, worker, new_call, request_data, acknowledgement, own_call };

/// What has been learned of one place in the code where threads wait.
struct WaitPlace {
    std::uint32_t pid = 0;
    std::uint64_t idle_votes = 0;  ///< Waits here that lay between calls.
    std::uint64_t work_votes = 0;  ///< Waits here that were part of a call.
    std::uint64_t receive_wakes = 0;
    std::uint64_t send_wakes = 0;
    bool is_timed = false;  ///< Rx's timer thread waits with a timeout, and its workers never do.
    bool is_in_lock_function = false;
    bool is_lock_like = false;  ///< A worker has ended a wait here.
    PlaceShape shape;
    /// The back end that ends the waits here. Null if there is none, or if `has_back_end` and several do.
    Label back_end;
    bool has_back_end = false;
    LockNames lock_names;

    [[nodiscard]] bool is_idle() const { return shape.is_in_rpc_library || idle_votes > work_votes; }
    [[nodiscard]] bool is_work() const { return !shape.is_in_rpc_library && work_votes > idle_votes; }
};

/// A stretch of a thread's time, by phase, with the waits behind it.
struct Account {
    PhaseTimes phases;
    std::vector<Wait> waits;
    Duration reader_runnable{};  ///< See Call.
    std::vector<Blocker> blockers;
    StackRef running;
};

/// The wake that ended a wait, kept for checkpoints.
struct KeptWake {
    FutexWake event;
    std::uint64_t prompt = 0;  ///< If an Rx listener made it: the number of the packet that it had just read.
};

/// A time in which a thread did not run.
struct Pause {
    enum class Kind : std::uint8_t {
        preempted,
        blocked,
        unknown,  ///< Events were lost.
        folded,   ///< Stands for many pauses and the running between them, to bound a long call's memory.
    };

    static constexpr Time not_yet = Time::max();

    Kind kind = Kind::preempted;
    Time begin{};
    Time woken = not_yet;  ///< From here on it waits for a processor.
    Time end = not_yet;

    // For `blocked`.
    ThreadBlocked cause;
    WaitPlace* place = nullptr;
    std::shared_ptr<const CallRef> awaited;  ///< A call of the thread's own that was unanswered meanwhile.
    std::shared_ptr<const Holder> holder;    ///< Set when a wake ends a long wait, or the trace ends.
    std::shared_ptr<const KeptWake> wake;
    Label back_end;  ///< These two are as in Wait.
    Label first_to_answer;
    Time owner_seen_at{};
    Time owner_since{};      ///< When the lock first showed that owner.
    Leak leak = Leak::none;  ///< Set when the trace ends.
    bool by_worker = false;
    std::uint32_t waker_tid = 0;
    WakeCause woken_by = WakeCause::unknown;
    bool switch_missed = false;
    bool is_watched = false;  ///< The source will tell of its end even between windows.
    bool spans_gap = false;
    bool voted = false;
    bool reported = false;  ///< As a LockWait.

    std::shared_ptr<const Account> folded;

    [[nodiscard]] bool is_open() const { return end == not_yet; }

    /// A lock by its type, whatever else is known.
    [[nodiscard]] bool is_plain_lock() const {
        return kind == Kind::blocked && (cause.kind == WaitKind::mutex || cause.kind == WaitKind::rwlock ||
                                         cause.kind == WaitKind::allocator);
    }

    /// The kind of wait in which a thread could be waiting for work.
    [[nodiscard]] bool could_be_idle() const {
        return kind == Kind::blocked && !is_plain_lock() && cause.kind != WaitKind::file_system &&
               cause.kind != WaitKind::socket_send;
    }

    void vote(bool idle) {
        if (voted || !could_be_idle()) return;
        voted = true;
        ++(idle ? place->idle_votes : place->work_votes);
    }
};

}  // namespace rpcscope::correlate

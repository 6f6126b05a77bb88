#pragma once

#include "base/bounded_cache.h"
#include "correlate/threads/lock_holds.h"
#include "correlate/threads/thread_table.h"

namespace rpcscope::correlate {

class Accountant;

/// Says which thread is to blame for a lock wait, from the releases that ended waits and the lock's own word.
class LockBlame {
  public:
    explicit LockBlame(const ThreadTable& threads) : threads_(threads) {}

    /// True if the lock was released during this wait without ending it, so that threads take turns at it.
    [[nodiscard]] bool was_passed_over(const Pause& pause) const;
    /// `waker` ends this long wait. Sets its holder.
    void note_release(const Accountant& accountant, const Thread& waker, const FutexWake& wake, Pause& pause);
    /// Sets the wait's holder, waker and leak, as far as the evidence goes.
    void explain(const Accountant& accountant, const Pause& pause, Wait& wait, int depth) const;

  private:
    void explain_by_owner(const Accountant& accountant, const Pause& pause, Wait& wait, int depth) const;
    [[nodiscard]] Time held_since(const Pause& pause) const;
    [[nodiscard]] const Thread* only_suspect(const Accountant& accountant, const Pause& pause) const;

    const ThreadTable& threads_;
    BoundedCache<std::pair<std::uint32_t, std::uint64_t>, LockHolds> holds_{7 *
                                                                            1024};  ///< By pid and address.
};

std::vector<Deadlock> find_deadlocks(const std::vector<BlockedThread>& blocked);

}  // namespace rpcscope::correlate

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
    /// Null if the evidence names nobody.
    [[nodiscard]] std::shared_ptr<const Holder> holder_of(const Accountant& accountant, const Pause& pause,
                                                          Time until, int depth) const;

  private:
    const ThreadTable& threads_;
    BoundedCache<std::pair<std::uint32_t, std::uint64_t>, LockHolds> holds_{7 *
                                                                            1024};  ///< By pid and address.
};

std::vector<Deadlock> find_deadlocks(const std::vector<BlockedThread>& blocked);

}  // namespace rpcscope::correlate

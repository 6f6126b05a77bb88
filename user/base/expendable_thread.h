#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "base/time.h"

namespace rpcscope::inline base {

/// Runs one job at a time while the caller waits. A job that takes too long is left behind with its thread,
/// so it must own all that it uses.
class ExpendableThread {
  public:
    struct Patience {
        Duration asleep;  ///< For a job that does not run at all, as on a file system that hangs.
        Duration in_all;
    };
    struct Outcome {
        bool is_done = false;
        Duration waited{};  ///< Without the time in which this process was stopped.
    };

    ExpendableThread() = default;
    ~ExpendableThread();
    ExpendableThread(const ExpendableThread&) = delete;
    ExpendableThread& operator=(const ExpendableThread&) = delete;

    /// The job must not throw. It is destroyed on its thread. SIGTERM cuts the patience short.
    Outcome run(std::function<void()> job, Patience patience);
    /// How many of the jobs that were left behind have yet to end.
    [[nodiscard]] std::size_t stuck_jobs();

  private:
    struct Shared;

    std::shared_ptr<Shared> shared_;
    std::thread thread_;
    std::vector<std::weak_ptr<Shared>> left_behind_;
};

}  // namespace rpcscope::inline base

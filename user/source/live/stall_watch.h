#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "bpf/records.h"
#include "events/tasks.h"
#include "source/live/thread_clocks.h"

namespace rpcscope::source {

/// A thread that has been in one wait for a while. What it waits for is still to be read.
struct Sleeper {
    Time time{};
    Time since{};
    ThreadClock clock;
};

/// Finds the threads and sockets that stand still, by comparing one look at them with the next.
class StallWatch {
  public:
    /// A Sleeper is told of once, and a ThreadResumed follows when its wait is over.
    using News = std::variant<Sleeper, ThreadResumed>;

    struct Look {
        Time time{};
        bool was_traced = false;  ///< The window has been open since the previous one.
        std::vector<ThreadClock> threads;
        std::vector<segment_record> neglected_input;
        /// How many reads and writes the probes have seen a thread make. Asked only of those that keep
        /// running.
        std::function<std::uint32_t(std::uint32_t tid)> transfers_of;
    };

    std::vector<News> take(const Look& look);
    /// Before a long time without looks. A Sleeper that has been told of still gets its end.
    void rest();
    /// When the latest began of the sockets that nobody reads, and of the threads that run and move no bytes.
    [[nodiscard]] std::optional<Time> latest_stall() const { return latest_stall_; }

  private:
    struct Watched {
        ThreadClock clock;
        Time asleep_since{};
        bool is_told = false;
        Time running_since{};
        std::optional<std::uint32_t> transfers;  ///< Empty unless it keeps running.
        bool is_busy = false;                    ///< It has been seen to serve calls while it kept running.
    };

    void follow_runner(Watched& thread, const Look& look);
    void note_standstill(Time since, Time now);

    absl::flat_hash_map<std::uint32_t, Watched> threads_;
    Time looked_at_{};
    std::optional<Time> latest_stall_;
};

}  // namespace rpcscope::source

#pragma once

#include <deque>

#include "correlate/call.h"
#include "report/delays.h"

namespace rpcscope::report {

/// A server whose workers read their own calls has no queue to show that its pool has run out: calls just
/// lie unread. This tells that from a plain backlog, by what the workers did meanwhile.
class WorkerWatch {
  public:
    static constexpr Duration min_blocked = std::chrono::milliseconds(50);
    static constexpr std::size_t max_spans = 1024;

    /// `unread` is the part of the call's `socket_queue` that no lock explains.
    void add(const correlate::Call& call, Duration unread);
    void merge(const WorkerWatch& other);

    [[nodiscard]] StuckWorkers stuck_workers() const;

  private:
    struct Span {
        std::uint32_t pid = 0;
        Time start{};
        Duration length{};

        [[nodiscard]] Duration overlap(const Span& other) const;
    };

    [[nodiscard]] Duration blocked_during(const Span& unread) const;

    std::deque<Span> blocked_;  ///< The latest; calls that end later are added to the overlap as they come.
    Span longest_unread_;
    Duration overlap_{};
};

}  // namespace rpcscope::report

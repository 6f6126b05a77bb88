#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "report/aggregate/edge_queue.h"

namespace rpcscope::report {

/// Works out how many calls were in flight at once, for each group of calls, from their [start, end) times.
/// A peak may be too low if calls come far out of order (see EdgeQueue). It is never too high.
class InFlightSweep {
  public:
    explicit InFlightSweep(std::size_t window = EdgeQueue::default_window) : edges_(window) {}

    /// Groups are small numbers, such as a row's position in its table.
    void add(std::uint32_t group, Time start, Time end);

    /// The group is known to have had at least this many in flight.
    void raise_peak(std::uint32_t group, std::uint64_t peak);
    /// The most calls in flight at once, indexed by group.
    [[nodiscard]] std::vector<std::uint64_t> peaks() const;

  private:
    struct Level {
        std::uint64_t now = 0;
        std::uint64_t peak = 1;
    };

    void pass(const EdgeQueue::Edge& edge);

    EdgeQueue edges_;
    std::vector<Level> levels_;
};

}  // namespace rpcscope::report

#pragma once

#include <vector>

#include "report/aggregate/edge_queue.h"
#include "report/report.h"

namespace rpcscope::report {

/// Latency and throughput by the number of calls in flight: 1, 2, 3-4, 5-8 and so on.
class ConcurrencyTable {
  public:
    explicit ConcurrencyTable(std::size_t window = EdgeQueue::default_window) : edges_(window) {}

    void add(const correlate::Call& call);
    void merge(const ConcurrencyTable& other);

    /// The levels at which a call arrived, lowest first.
    [[nodiscard]] std::vector<ConcurrencyRow> rows() const;
    /// Calls that came too far out of order for their level to be known.
    [[nodiscard]] std::uint64_t overflows() const { return overtaken_; }

  private:
    struct Pending {
        correlate::PhaseTimes phases;
        bool completed = false;
    };

    std::uint32_t take_slot();
    void pass(const EdgeQueue::Edge& edge);
    ConcurrencyRow& level_at(std::uint64_t in_flight);

    EdgeQueue edges_;  ///< Tagged with positions in `pending_`, which keeps the edges quick to sort.
    std::vector<Pending> pending_;
    std::vector<std::uint32_t> free_slots_;
    std::vector<ConcurrencyRow> levels_;
    std::uint64_t in_flight_ = 0;
    Time last_edge_{};
    std::uint64_t overtaken_ = 0;
};

}  // namespace rpcscope::report

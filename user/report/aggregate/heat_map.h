#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "report/aggregate/call_group.h"

namespace rpcscope::report {

/// Calls by when they began and how long they took. Columns double in width as the trace grows.
class HeatMap {
  public:
    static constexpr std::size_t max_columns = 128;
    static constexpr std::size_t rows_per_decade = 4;
    /// From 1 us to 1000 s. The first and last rows also hold what lies beyond them.
    static constexpr std::size_t rows = 9 * rows_per_decade;

    using Column = std::array<CallGroup, rows>;

    /// `start` is counted from the start of the trace.
    void add(Duration start, const correlate::PhaseTimes& phases);
    /// Makes the columns reach this far.
    void extend_to(Duration time);

    [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
    [[nodiscard]] Duration column_width() const { return column_width_; }
    /// The least latency of a row, which is also where the row below ends. `row` can be `rows`.
    static Duration row_floor(std::size_t row);

  private:
    void widen();

    Duration column_width_ = std::chrono::milliseconds(1);
    std::vector<Column> columns_;
};

}  // namespace rpcscope::report

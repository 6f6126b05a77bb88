#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "report/aggregate/call_group.h"
#include "report/trace_clock.h"

namespace rpcscope::report {

class HeatCell {
  public:
    static constexpr std::size_t max_slowest = 3;

    struct Example {
        Duration total{};
        std::uint64_t serial = 0;
    };

    void add(const correlate::Call& call);
    void merge(const HeatCell& other);

    [[nodiscard]] const CallGroup& group() const { return group_; }
    /// Longest first.
    [[nodiscard]] std::span<const Example> slowest() const { return {slowest_.data(), examples_}; }

  private:
    void offer(Example example);

    CallGroup group_;
    std::array<Example, max_slowest> slowest_{};
    std::size_t examples_ = 0;
};

/// Calls by when they began and how long they took. Only a time with calls has a column, so the gaps between
/// merged inputs cost no detail. Columns double in width when there are too many.
class HeatMap {
  public:
    static constexpr std::size_t max_drawn_columns = 128;
    /// More than are drawn, because each merged input can begin and end inside one.
    static constexpr std::size_t max_columns = 2 * max_drawn_columns;
    static constexpr std::size_t rows_per_decade = 4;
    /// From 1 us to 1000 s. The first and last rows also hold what lies beyond them.
    static constexpr std::size_t rows = 9 * rows_per_decade;

    using Column = std::array<HeatCell, rows>;

    /// `origin` is the start of the trace.
    explicit HeatMap(WallTime origin) : origin_(origin) {}

    void add(const correlate::Call& call);

    /// At most `max_drawn_columns`, which divide the clock's duration equally, to within half a column.
    [[nodiscard]] std::vector<Column> columns_on(const TraceClock& clock) const;
    /// The slowest calls of every cell.
    void list_calls(std::vector<std::uint64_t>& serials) const;
    /// The least latency of a row, which is also where the row below ends. `row` can be `rows`.
    static Duration row_floor(std::size_t row);

  private:
    void widen();

    WallTime origin_;
    Duration column_width_ = std::chrono::milliseconds(1);
    std::map<Duration::rep, Column> columns_;  ///< By their distance from the origin, in columns.
};

}  // namespace rpcscope::report

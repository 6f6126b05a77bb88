#include "report/aggregate/heat_map.h"

#include <algorithm>
#include <cmath>

namespace rpcscope::report {
namespace {

const std::array<Duration, HeatMap::rows + 1>& row_floors() {
    static const auto floors = [] {
        std::array<Duration, HeatMap::rows + 1> times{};
        for (std::size_t row = 0; row < times.size(); ++row) {
            const double decades = static_cast<double>(row) / HeatMap::rows_per_decade;
            times[row] = Duration(std::llround(1000 * std::pow(10, decades)));
        }
        return times;
    }();
    return floors;
}

std::size_t row_of(Duration latency) {
    const auto& floors = row_floors();
    const auto* const second = floors.begin() + 1;
    return static_cast<std::size_t>(std::upper_bound(second, floors.end() - 1, latency) - second);
}

}  // namespace

Duration HeatMap::row_floor(std::size_t row) {
    return row_floors().at(row);
}

void HeatMap::add(Duration start, const correlate::PhaseTimes& phases) {
    start = std::max(start, Duration{});
    extend_to(start);
    columns_[static_cast<std::size_t>(start / column_width_)][row_of(phases.total())] += {1, phases};
}

void HeatMap::extend_to(Duration time) {
    const auto needed = [&] {
        return static_cast<std::size_t>(std::max(time, Duration{}) / column_width_) + 1;
    };
    while (needed() > max_columns) widen();
    if (needed() > columns_.size()) columns_.resize(needed());
}

void HeatMap::widen() {
    std::vector<Column> wider((columns_.size() + 1) / 2);
    for (std::size_t column = 0; column < columns_.size(); ++column) {
        for (std::size_t row = 0; row < rows; ++row) wider[column / 2][row] += columns_[column][row];
    }
    columns_ = std::move(wider);
    column_width_ *= 2;
}

}  // namespace rpcscope::report

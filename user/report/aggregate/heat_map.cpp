#include "report/aggregate/heat_map.h"

#include <algorithm>
#include <cmath>
#include <utility>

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

void merge_column(HeatMap::Column& column, const HeatMap::Column& other) {
    for (std::size_t row = 0; row < HeatMap::rows; ++row) column[row].merge(other[row]);
}

}  // namespace

void HeatCell::add(const correlate::Call& call) {
    group_ += {1, call.phases};
    offer({call.total(), call.id.serial});
}

void HeatCell::merge(const HeatCell& other) {
    group_ += other.group_;
    for (const Example& example : other.slowest()) offer(example);
}

void HeatCell::offer(Example example) {
    for (std::size_t index = 0; index < examples_; ++index) {
        if (example.total > slowest_[index].total) std::swap(example, slowest_[index]);
    }
    if (examples_ < max_slowest) slowest_[examples_++] = example;
}

Duration HeatMap::row_floor(std::size_t row) {
    return row_floors().at(row);
}

void HeatMap::add(const correlate::Call& call) {
    const Duration start = std::max(call.wall_start - origin_, Duration{});
    columns_[start / column_width_][row_of(call.total())].add(call);
    while (columns_.size() > max_columns) widen();
}

void HeatMap::widen() {
    std::map<Duration::rep, Column> wider;
    for (const auto& [position, column] : columns_) merge_column(wider[position / 2], column);
    columns_ = std::move(wider);
    column_width_ *= 2;
}

std::vector<HeatMap::Column> HeatMap::columns_on(const TraceClock& clock) const {
    Duration width = column_width_;
    while (std::cmp_greater_equal(clock.duration() / width, max_drawn_columns)) width *= 2;
    const Duration::rep whole = clock.duration() / width;
    const Duration::rep count =
        std::max<Duration::rep>(clock.duration() % width >= width / 2 ? whole + 1 : whole, 1);
    std::vector<Column> drawn(static_cast<std::size_t>(count));
    for (const auto& [position, column] : columns_) {
        const Duration start = clock.offset_of(origin_ + position * column_width_);
        merge_column(drawn[static_cast<std::size_t>(std::min(start / width, count - 1))], column);
    }
    return drawn;
}

void HeatMap::list_calls(std::vector<std::uint64_t>& serials) const {
    for (const auto& entry : columns_) {
        for (const HeatCell& cell : entry.second) {
            for (const HeatCell::Example& example : cell.slowest()) serials.push_back(example.serial);
        }
    }
}

}  // namespace rpcscope::report

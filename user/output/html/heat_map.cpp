#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "assets.h"
#include "base/units.h"
#include "output/html/sections.h"

namespace rpcscope::output::html {
namespace {

/// The whole decades that hold calls, and the fullest cell.
struct Extent {
    std::size_t low_row = report::HeatMap::rows;
    std::size_t end_row = 0;
    std::uint64_t most_calls = 0;
};

Extent extent_of(const report::HeatMap& map) {
    Extent extent;
    for (const report::HeatMap::Column& column : map.columns()) {
        for (std::size_t row = 0; row < report::HeatMap::rows; ++row) {
            if (column[row].calls == 0) continue;
            const std::size_t decade = row - row % report::HeatMap::rows_per_decade;
            extent.low_row = std::min(extent.low_row, decade);
            extent.end_row = std::max(extent.end_row, decade + report::HeatMap::rows_per_decade);
            extent.most_calls = std::max(extent.most_calls, column[row].calls);
        }
    }
    return extent;
}

/// Logarithmic, and never faint: a single slow call is what the reader looks for.
double opacity_of(std::uint64_t calls, std::uint64_t most) {
    return 0.45 + 0.55 * std::log1p(static_cast<double>(calls)) / std::log1p(static_cast<double>(most));
}

std::vector<Fields> cells(const report::HeatMap& map, const Extent& extent) {
    std::vector<Fields> out;
    for (std::size_t column = 0; column < map.columns().size(); ++column) {
        for (std::size_t row = extent.low_row; row < extent.end_row; ++row) {
            const report::CallGroup& cell = map.columns()[column][row];
            if (cell.calls == 0) continue;
            out.push_back({{"phase", name_of(cell.main_phase())},
                           {"x", column},
                           {"y", extent.end_row - 1 - row},
                           {"opacity", fmt::format("{:.2f}", opacity_of(cell.calls, extent.most_calls))},
                           {"calls", counted(cell.calls, "call")},
                           {"time", duration_text(map.column_width() * static_cast<Duration::rep>(column))},
                           {"low", duration_text(report::HeatMap::row_floor(row))},
                           {"high", duration_text(report::HeatMap::row_floor(row + 1))}});
        }
    }
    return out;
}

std::vector<Fields> latency_axis(const Extent& extent) {
    std::vector<Fields> out;
    for (std::size_t row = extent.low_row; row <= extent.end_row; row += report::HeatMap::rows_per_decade) {
        const double bottom = 100.0 * static_cast<double>(row - extent.low_row) /
                              static_cast<double>(extent.end_row - extent.low_row);
        out.push_back(
            {{"bottom", fmt::to_string(bottom)}, {"label", duration_text(report::HeatMap::row_floor(row))}});
    }
    return out;
}

/// 1, 2 or 5 times a power of ten.
Duration tick_step(Duration span) {
    constexpr int max_ticks = 10;
    for (Duration decade(1);; decade *= 10) {
        for (const int factor : {1, 2, 5}) {
            if (span / (decade * factor) < max_ticks) return decade * factor;
        }
    }
}

std::vector<Fields> time_axis(Duration span) {
    std::vector<Fields> out;
    const Duration step = tick_step(span);
    for (Duration::rep tick = 1; tick <= span / step; ++tick) {
        out.push_back({{"left", percent_text(step * tick, span)}, {"label", duration_text(step * tick)}});
    }
    return out;
}

}  // namespace

Markup heat_map(const report::HeatMap& map) {
    const Extent extent = extent_of(map);
    if (extent.most_calls == 0) return {};
    const std::size_t columns = map.columns().size();
    return render(assets::heat_map_mustache,
                  {{"levels", latency_axis(extent)},
                   {"columns", columns},
                   {"rows", extent.end_row - extent.low_row},
                   {"cells", cells(map, extent)},
                   {"ticks", time_axis(map.column_width() * static_cast<Duration::rep>(columns))}});
}

}  // namespace rpcscope::output::html

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "output/html_sections.h"
#include "report/units.h"

namespace rpcscope::html {
namespace {

/// The whole decades that hold calls, and the fullest cell.
struct Extent {
    std::size_t low_row = HeatMap::rows;
    std::size_t end_row = 0;
    std::uint64_t most_calls = 0;
};

Extent extent_of(const HeatMap& map) {
    Extent extent;
    for (const HeatMap::Column& column : map.columns()) {
        for (std::size_t row = 0; row < HeatMap::rows; ++row) {
            if (column[row].calls == 0) continue;
            const std::size_t decade = row - row % HeatMap::rows_per_decade;
            extent.low_row = std::min(extent.low_row, decade);
            extent.end_row = std::max(extent.end_row, decade + HeatMap::rows_per_decade);
            extent.most_calls = std::max(extent.most_calls, column[row].calls);
        }
    }
    return extent;
}

/// Logarithmic, and never faint: a single slow call is what the reader looks for.
double opacity_of(std::uint64_t calls, std::uint64_t most) {
    return 0.45 + 0.55 * std::log1p(static_cast<double>(calls)) / std::log1p(static_cast<double>(most));
}

std::string cells(const HeatMap& map, const Extent& extent) {
    std::string out;
    for (std::size_t column = 0; column < map.columns().size(); ++column) {
        for (std::size_t row = extent.low_row; row < extent.end_row; ++row) {
            const CallGroup& cell = map.columns()[column][row];
            if (cell.calls == 0) continue;
            out += fmt::format(R"(<path class="{0}" d="M{1} {2}h1v1h-1z" opacity="{3:.2f}">)"
                               "<title>{4} at {5}: {6} to {7}, mostly {0}</title></path>",
                               name_of(cell.main_phase()), column, extent.end_row - 1 - row,
                               opacity_of(cell.calls, extent.most_calls), counted(cell.calls, "call"),
                               duration_text(map.column_width() * static_cast<Duration::rep>(column)),
                               duration_text(HeatMap::row_floor(row)),
                               duration_text(HeatMap::row_floor(row + 1)));
        }
    }
    return out;
}

std::string latency_axis(const Extent& extent) {
    std::string out;
    for (std::size_t row = extent.low_row; row <= extent.end_row; row += HeatMap::rows_per_decade) {
        out += fmt::format(R"(<div class="level" style="bottom:{}%"><span>{}</span></div>)",
                           100.0 * static_cast<double>(row - extent.low_row) /
                               static_cast<double>(extent.end_row - extent.low_row),
                           duration_text(HeatMap::row_floor(row)));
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

std::string time_axis(Duration span) {
    std::string out = R"(<span class="tick" style="left:0">0</span>)";
    const Duration step = tick_step(span);
    for (Duration::rep tick = 1; tick <= span / step; ++tick) {
        out += fmt::format(R"(<span class="tick" style="left:{}">{}</span>)", percent_text(step * tick, span),
                           duration_text(step * tick));
    }
    return out;
}

}  // namespace

std::string heat_map(const HeatMap& map) {
    const Extent extent = extent_of(map);
    if (extent.most_calls == 0) return "";
    const std::size_t columns = map.columns().size();
    return fmt::format(
        R"(<div class="heat">{}<svg viewBox="0 0 {} {}" preserveAspectRatio="none">{}</svg>{}</div>)",
        latency_axis(extent), columns, extent.end_row - extent.low_row, cells(map, extent),
        time_axis(map.column_width() * static_cast<Duration::rep>(columns)));
}

}  // namespace rpcscope::html

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "assets.h"
#include "base/units.h"
#include "output/html/waterfall.h"

namespace rpcscope::output::html {
namespace {

struct PlacedCell {
    const report::HeatCell* cell;
    std::size_t column;
    std::size_t row;
    Markup calls;  ///< A line for each: its id, and its summary unless the page has its waterfall.
};

/// Those with calls, the slowest row first.
std::vector<PlacedCell> cells_of(const std::vector<report::HeatMap::Column>& columns) {
    std::vector<PlacedCell> cells;
    for (std::size_t row = report::HeatMap::rows; row-- > 0;) {
        for (std::size_t column = 0; column < columns.size(); ++column) {
            if (columns[column][row].group().calls != 0)
                cells.push_back({&columns[column][row], column, row});
        }
    }
    return cells;
}

/// The whole decades that hold calls, and the fullest cell.
struct Extent {
    std::size_t low_row = report::HeatMap::rows;
    std::size_t end_row = 0;
    std::uint64_t most_calls = 0;
};

Extent extent_of(const std::vector<PlacedCell>& cells) {
    Extent extent;
    for (const PlacedCell& placed : cells) {
        const std::size_t decade = placed.row - placed.row % report::HeatMap::rows_per_decade;
        extent.low_row = std::min(extent.low_row, decade);
        extent.end_row = std::max(extent.end_row, decade + report::HeatMap::rows_per_decade);
        extent.most_calls = std::max(extent.most_calls, placed.cell->group().calls);
    }
    return extent;
}

/// The waterfalls of the slowest cells' calls, unless the page lists them. Adds those to `drawn`.
Markup spare_waterfalls(const std::vector<PlacedCell>& cells, const CallLists& calls, Waterfalls& waterfalls,
                        std::size_t max_bytes, ShownCalls& drawn) {
    Markup all;
    for (const PlacedCell& placed : cells) {
        for (const report::HeatCell::Example& example : placed.cell->slowest()) {
            if (all.text.size() >= max_bytes) return all;
            if (drawn.insert(example.serial).second)
                all.text += waterfalls.draw(*calls.kept.at(example.serial), {.scale = example.total}).text;
        }
    }
    return all;
}

/// Every cell gets its slowest call before any gets a second.
void add_calls(std::vector<PlacedCell>& cells, const CallLists& calls, Waterfalls& waterfalls,
               std::size_t max_bytes, const ShownCalls& drawn) {
    std::size_t bytes = 0;
    for (std::size_t rank = 0; rank < report::HeatCell::max_slowest; ++rank) {
        for (PlacedCell& placed : cells) {
            if (rank >= placed.cell->slowest().size()) continue;
            const std::uint64_t serial = placed.cell->slowest()[rank].serial;
            std::string line = std::to_string(serial);
            if (!drawn.contains(serial)) {
                if (bytes >= max_bytes) continue;
                line += waterfalls.summarise(*calls.kept.at(serial)).text;
            }
            bytes += line.size() + 1;
            placed.calls.text += line + '\n';
        }
    }
}

/// Logarithmic, and never faint: a single slow call is what the reader looks for.
double opacity_of(std::uint64_t calls, std::uint64_t most) {
    return 0.55 + 0.45 * std::log1p(static_cast<double>(calls)) / std::log1p(static_cast<double>(most));
}

Fields cell_fields(const PlacedCell& placed, const Extent& extent, Duration column_width) {
    const report::CallGroup& group = placed.cell->group();
    return {{"phase", name_of(group.main_phase())},
            {"x", placed.column},
            {"y", extent.end_row - 1 - placed.row},
            {"opacity", fmt::format("{:.2f}", opacity_of(group.calls, extent.most_calls))},
            {"slowest", placed.calls},
            {"calls", counted(group.calls, "call")},
            {"time", duration_text(column_width * static_cast<Duration::rep>(placed.column))},
            {"low", duration_text(report::HeatMap::row_floor(placed.row))},
            {"high", duration_text(report::HeatMap::row_floor(placed.row + 1))}};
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

/// The end has a label of its own, so no tick comes near it.
std::vector<Fields> time_axis(Duration span) {
    std::vector<Fields> out;
    const Duration step = tick_step(span);
    for (Duration::rep tick = 1; tick <= (span - span / 12) / step; ++tick) {
        out.push_back({{"left", percent_text(step * tick, span)}, {"label", duration_text(step * tick)}});
    }
    return out;
}

/// Where the time between merged inputs is left out.
std::vector<Fields> seams(const report::TraceClock& clock) {
    const auto& stretches = clock.stretches();
    if (stretches.size() == 1) return {};
    return list_of(first(stretches, report::HeatMap::max_drawn_columns),
                   [&](const report::TraceClock::Stretch& stretch) -> Fields {
                       return {{"left", percent_text(stretch.offset, clock.duration())},
                               {"width", percent_text(stretch.length, clock.duration())},
                               {"date", timestamp_text(stretch.start).substr(0, 10)},
                               {"label", time_of_day(stretch.start, 0)}};
                   });
}

}  // namespace

Markup heat_map(const report::HeatMap& map, const report::Report& report, const CallLists& calls,
                std::size_t call_bytes) {
    const report::TraceClock clock(report);
    const std::vector<report::HeatMap::Column> columns = map.columns_on(clock);
    std::vector<PlacedCell> cells = cells_of(columns);
    const Extent extent = extent_of(cells);

    Waterfalls waterfalls(report, calls.shown);
    ShownCalls drawn = calls.shown;
    const std::size_t spare_bytes = call_bytes / 4;
    const Markup spares = spare_waterfalls(cells, calls, waterfalls, spare_bytes, drawn);
    add_calls(cells, calls, waterfalls, call_bytes - spare_bytes, drawn);

    const Duration column_width = clock.duration() / static_cast<Duration::rep>(columns.size());
    const auto fields_of = [&](const PlacedCell& cell) { return cell_fields(cell, extent, column_width); };
    return render(assets::heat_map_mustache, {{"levels", latency_axis(extent)},
                                              {"columns", columns.size()},
                                              {"rows", extent.end_row - extent.low_row},
                                              {"cells", list_of(cells, fields_of)},
                                              {"ticks", time_axis(clock.duration())},
                                              {"end", duration_text(clock.duration())},
                                              {"seams", seams(clock)},
                                              {"spares", spares}});
}

}  // namespace rpcscope::output::html

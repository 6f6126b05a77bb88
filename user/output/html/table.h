#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

#include "output/html/sections.h"

// A table of the page is a function from a row of the report to its cells.
namespace rpcscope::output::html {

inline constexpr std::size_t max_table_bytes = 120'000;

/// A column's CSS class, which also tells the script how to sort it.
inline constexpr std::string_view words = "text";
inline constexpr std::string_view unsorted = "wide";

struct Cell {
    std::string_view heading;
    Fields fields;
    std::string_view kind = "number";
};

using Cells = std::vector<Cell>;

Markup row_markup(const Cells& cells);
/// `headings` are the cells of any row.
Markup table_markup(const Cells& headings, std::vector<Fields> shown, std::size_t all);

/// Rows past `max_bytes` are left out and counted.
template <typename Rows, typename CellsOf>
Markup table(const Rows& rows, CellsOf cells_of, std::size_t max_bytes = max_table_bytes) {
    if (rows.empty()) return {};
    const auto markup_of = [&](const auto& row) { return row_markup(cells_of(row)); };
    return table_markup(cells_of(rows.front()), list_within(max_bytes, rows, markup_of), rows.size());
}

template <typename Number>
Cell number_cell(std::string_view heading, Number value, const std::string& shown) {
    return {heading, {{"value", fmt::to_string(value)}, {"text", shown}}};
}

Cell count_cell(std::string_view heading, std::uint64_t count);
Cell time_cell(std::string_view heading, Duration time);
Cell bar_cell(std::string_view heading, const correlate::PhaseTimes& phases, Duration scale);
/// The count, with the commonest by name under it.
Cell errors_cell(std::uint64_t errors, const report::StatusCounts& statuses);

}  // namespace rpcscope::output::html

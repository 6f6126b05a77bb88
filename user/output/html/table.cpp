#include "output/html/table.h"

#include "assets.h"
#include "base/units.h"
#include "output/captions.h"

namespace rpcscope::output::html {

Markup row_markup(const Cells& cells) {
    return render(assets::row_mustache,
                  {{"cells", list_of(cells, [](const Cell& cell) { return cell.fields; })}});
}

Markup table_markup(const Cells& headings, std::vector<Fields> shown, std::size_t all) {
    const auto column = [](const Cell& cell) -> Fields {
        return {{"heading", cell.heading}, {"class", cell.kind}, {"is_sorted", cell.kind != unsorted}};
    };
    const Field more = remainder(shown.size(), all);
    return render(assets::table_mustache,
                  {{"columns", list_of(headings, column)}, {"rows", std::move(shown)}, more});
}

Cell count_cell(std::string_view heading, std::uint64_t count) {
    return number_cell(heading, count, count_text(count));
}

Cell time_cell(std::string_view heading, Duration time) {
    return number_cell(heading, time.count(), time > Duration{} ? duration_text(time) : "-");
}

Cell bar_cell(std::string_view heading, const correlate::PhaseTimes& phases, Duration scale) {
    return {heading, {{"bar", phase_bar(phases, scale)}}, unsorted};
}

Cell errors_cell(std::uint64_t errors, const report::StatusCounts& statuses) {
    const std::vector<std::string> items = error_items(statuses);
    // A single name already says how many.
    if (items.size() == 1) return number_cell("Errors", errors, items.front());
    Cell cell = count_cell("Errors", errors);
    cell.fields.emplace_back("notes", list_of(items, [](const std::string& item) {
                                 return Fields{{"note", item}};
                             }));
    return cell;
}

}  // namespace rpcscope::output::html

// The tables of what the calls were about, and whose they were.
#include "base/units.h"
#include "output/captions.h"
#include "output/html/table.h"

namespace rpcscope::output::html {
namespace {

constexpr std::size_t max_subject_bytes = 40'000;

Cells subject_cells(std::string_view heading, const std::string& name, const report::ObjectFigures& figures,
                    const report::StatusCounts& statuses) {
    constexpr std::size_t max_path_width = 400;
    const std::uint64_t bytes = figures.request_bytes + figures.reply_bytes;
    return {{heading, {{"text", name, max_path_width}}, words},
            count_cell("Calls", figures.calls),
            errors_cell(figures.errors, statuses),
            number_cell("Bytes", bytes, bytes_text(bytes)),
            time_cell("Max", figures.max),
            time_cell("Time", figures.cost()),
            bar_cell("Phases", figures.phases, figures.cost())};
}

template <typename LabelOf>
Markup group_table(std::string_view heading, const std::vector<report::GroupRow>& rows, LabelOf label_of) {
    const auto cells_of = [&](const report::GroupRow& row) {
        return subject_cells(heading, label_of(row), row.figures, row.statuses);
    };
    return table(rows, cells_of, max_subject_bytes);
}

}  // namespace

Markup export_table(const report::Report& report) {
    return group_table("Export", report.exports, export_label);
}

Markup volume_table(const report::Report& report) {
    return group_table("Volume", report.volumes,
                       [&](const report::GroupRow& row) { return volume_label(row, report); });
}

Markup file_table(const report::Report& report) {
    const auto cells_of = [&](const report::FileRow& row) {
        return subject_cells("File", file_label(row, report), row.figures, {});
    };
    return table(report.files, cells_of, max_subject_bytes);
}

Markup user_table(const report::Report& report) {
    return group_table("User", report.users, user_label);
}

}  // namespace rpcscope::output::html

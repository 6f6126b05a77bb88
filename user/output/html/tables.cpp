#include <fmt/format.h>

#include "assets.h"
#include "base/units.h"
#include "output/html/sections.h"
#include "output/text/summary_sections.h"

namespace rpcscope::output::html {
namespace {

constexpr std::size_t max_table_bytes = 120'000;
constexpr std::size_t max_typical_rows = 9;
constexpr std::size_t max_sites = 3;

/// A column's CSS class, which also tells the script how to sort it.
constexpr std::string_view words = "text";
constexpr std::string_view unsorted = "wide";

struct Cell {
    std::string_view heading;
    Fields fields;
    std::string_view kind = "number";
};

using Cells = std::vector<Cell>;

template <typename Rows, typename CellsOf>
Markup table(const Rows& rows, CellsOf cells_of) {
    if (rows.empty()) return {};
    std::vector<Fields> shown;
    for (std::size_t bytes = 0; shown.size() < rows.size() && bytes < max_table_bytes;) {
        const Cells cells = cells_of(rows[shown.size()]);
        Markup row = render(assets::row_mustache,
                            {{"cells", list_of(cells, [](const Cell& cell) { return cell.fields; })}});
        bytes += row.text.size();
        shown.push_back({{"row", std::move(row)}});
    }
    const auto column = [](const Cell& cell) -> Fields {
        return {{"heading", cell.heading}, {"class", cell.kind}, {"is_sorted", cell.kind != unsorted}};
    };
    return render(assets::table_mustache, {{"columns", list_of(cells_of(rows.front()), column)},
                                           {"rows", shown},
                                           remainder(shown.size(), rows.size())});
}

template <typename Number>
Cell number_cell(std::string_view heading, Number value, const std::string& shown) {
    return {heading, {{"value", fmt::to_string(value)}, {"text", shown}}};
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

Cells figure_cells(Cell name, const report::Figures& figures) {
    return {std::move(name),
            count_cell("Calls", figures.calls),
            count_cell("Errors", figures.errors),
            count_cell("Resends", figures.resends),
            time_cell("p50", figures.latency.quantile(500)),
            time_cell("p99", figures.latency.quantile(990)),
            time_cell("Max", figures.latency.max()),
            time_cell("Time", figures.time())};
}

Cell sites_cell(std::string_view heading, const std::vector<report::LockSite>& sites,
                const ShownCalls& shown) {
    const auto site_fields = [&](const report::LockSite& site) -> Fields {
        return {{"wait", duration_text(site.wait)},
                site.call ? Field("link", call_link(*site.call, shown))
                          : Field("procedure", site.procedure.value_or("outside a call")),
                {"thread", site.thread ? thread_text(*site.thread) : ""},
                {"stack", stack_details(site.stack)}};
    };
    return {heading,
            {{"is_unknown", sites.empty()},
             {"sites", list_of(first(sites, max_sites), site_fields)},
             remainder(max_sites, sites.size())},
            unsorted};
}

Fields lock_fields(const std::optional<report::LockRecord>& lock) {
    if (!lock) return {{"text", report::other_name}};
    return {{"lock", lock->name}, {"kind", name_of(lock->kind)}, {"address", address_text(lock->address)}};
}

Cell typical_cell(const correlate::PhaseTimes& call) {
    const correlate::Phase main = report::CallGroup{1, call}.main_phase();
    return {"Its phases",
            {{"bar", phase_bar(call, call.total())},
             {"share", share_text(call[main], call.total())},
             {"phase", name_of(main)}},
            unsorted};
}

}  // namespace

Markup typical_table(const std::vector<report::TypicalRow>& rows) {
    return table(first(rows, max_typical_rows), [](const report::TypicalRow& row) -> Cells {
        return {{"Procedure",
                 {row.name ? Field("text", summary::label_of(*row.name)) : Field("bold", "all calls")},
                 words},
                count_cell("Calls", row.calls),
                time_cell("Median", row.median.total()),
                typical_cell(row.median),
                time_cell("p99", row.p99.total()),
                typical_cell(row.p99)};
    });
}

Markup concurrency_table(const report::Report& report) {
    Duration longest{};
    for (const report::ConcurrencyRow& row : report.concurrency)
        longest = std::max(longest, report::CallGroup{row.calls, row.phases}.mean().total());
    return table(report.concurrency, [&](const report::ConcurrencyRow& row) -> Cells {
        std::string level = count_text(row.min_in_flight);
        if (row.max_in_flight != row.min_in_flight) level += "\u2013" + count_text(row.max_in_flight);
        return {number_cell("In flight", row.min_in_flight, level),
                count_cell("Calls", row.calls),
                number_cell("Calls/s", row.calls_per_second(), rate_text(row.calls_per_second())),
                time_cell("p50", row.latency.quantile(500)),
                time_cell("p99", row.latency.quantile(990)),
                time_cell("Max", row.latency.max()),
                bar_cell("Mean call", report::CallGroup{row.calls, row.phases}.mean(), longest)};
    });
}

Markup procedure_table(const report::Report& report) {
    return table(report.procedures, [&](const report::ProcedureRow& row) {
        const Fields name{{"text", summary::label_of(row.name)},
                          {"role", row.role == report.role ? "" : name_of(row.role)}};
        Cells cells = figure_cells({"Procedure", name, words}, row.figures);
        cells.push_back(bar_cell("Phases", row.figures.phases, row.figures.time()));
        return cells;
    });
}

Markup peer_table(const report::Report& report) {
    return table(report.peers, [](const report::PeerRow& row) {
        Cells cells = figure_cells({"Peer", {{"text", row.address}}, words}, row.figures);
        cells.push_back(count_cell("In flight", row.max_in_flight));
        cells.push_back(time_cell("RTT", row.round_trips.mean()));
        cells.push_back(bar_cell("Phases", row.figures.phases, row.figures.time()));
        return cells;
    });
}

Markup lock_table(const report::Report& report, const ShownCalls& shown) {
    return table(report.locks, [&](const report::LockRow& row) -> Cells {
        return {{"Lock", lock_fields(row.lock), words},         time_cell("Delay", row.figures.call_wait),
                count_cell("Calls", row.figures.calls_delayed), count_cell("Waits", row.figures.waits),
                time_cell("Longest", row.figures.max_wait),     sites_cell("Waiters", row.waiters, shown),
                sites_cell("Holders", row.holders, shown)};
    });
}

}  // namespace rpcscope::output::html

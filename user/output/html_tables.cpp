#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "output/html_sections.h"
#include "output/markup.h"
#include "output/summary_sections.h"
#include "report/units.h"

namespace rpcscope::html {
namespace {

constexpr std::size_t max_table_bytes = 120'000;
constexpr std::size_t max_typical_rows = 9;
constexpr std::size_t max_sites = 3;

struct Column {
    enum class Kind : std::uint8_t { text, number, unsorted };

    std::string_view heading;
    Kind kind = Kind::number;
};
constexpr auto words = Column::Kind::text;
constexpr auto unsorted = Column::Kind::unsorted;

std::string heading_cell(const Column& column) {
    if (column.kind == unsorted) return fmt::format(R"(<th class="wide">{}</th>)", column.heading);
    return fmt::format(R"(<th class="{}"><button>{}</button></th>)", column.kind == words ? "text" : "number",
                       column.heading);
}

template <typename Row, typename Cells>
std::string table(std::initializer_list<Column> columns, const std::vector<Row>& rows, Cells cells_of) {
    if (rows.empty()) return "";
    std::string out = R"(<div class="scroll"><table><thead><tr>)";
    for (const Column& column : columns) out += heading_cell(column);
    out += "</tr></thead><tbody>\n";
    std::size_t shown = 0;
    for (; shown < rows.size() && out.size() < max_table_bytes; ++shown) {
        out += "<tr>" + cells_of(rows[shown]) + "</tr>\n";
    }
    return out + "</tbody></table></div>" + remainder_note(shown, rows.size());
}

std::string cell(const std::string& markup) {
    return "<td>" + markup + "</td>";
}

/// The script sorts by `value`.
template <typename Number>
std::string number_cell(Number value, const std::string& shown) {
    return fmt::format(R"(<td data-value="{}">{}</td>)", value, shown);
}

std::string count_cell(std::uint64_t count) {
    return number_cell(count, count_text(count));
}

std::string time_cell(Duration time) {
    return number_cell(time.count(), time > Duration{} ? duration_text(time) : "-");
}

std::string latency_cells(const Histogram& latency) {
    return time_cell(latency.quantile(500)) + time_cell(latency.quantile(990)) + time_cell(latency.max());
}

std::string figure_cells(const Figures& figures) {
    return count_cell(figures.calls) + count_cell(figures.errors) + count_cell(figures.resends) +
           latency_cells(figures.latency) + time_cell(figures.time());
}

std::string share_cell(const PhaseTimes& phases) {
    return cell(phase_bar(phases, phases.total()));
}

std::string site_markup(const LockSite& site, const ShownCalls& shown) {
    std::string who = site.procedure ? escaped(*site.procedure) : "outside a call";
    if (site.call) who = call_link(*site.call, shown);
    if (site.thread) who += ", thread " + thread_text(*site.thread);
    return fmt::format(R"(<div class="site"><b>{}</b> {}{}</div>)", duration_text(site.wait), who,
                       stack_details(site.stack));
}

std::string sites_cell(const std::vector<LockSite>& sites, const ShownCalls& shown) {
    if (sites.empty()) return cell(R"(<span class="muted">not known</span>)");
    std::string out;
    for (const LockSite& site : summary::first(sites, max_sites)) out += site_markup(site, shown);
    return cell(out + remainder_note(max_sites, sites.size()));
}

std::string lock_name_cell(const std::optional<LockRecord>& lock) {
    if (!lock) return cell(other_name);
    return cell(fmt::format(R"(<code>{}</code><div class="muted">{} at {}</div>)", escaped(lock->name),
                            name_of(lock->kind), address_text(lock->address)));
}

std::string typical_cell(const PhaseTimes& call) {
    const Phase main = CallGroup{1, call}.main_phase();
    return time_cell(call.total()) + cell(fmt::format(R"(<div class="labelled">{}<span>{} {}</span></div>)",
                                                      phase_bar(call, call.total()),
                                                      share_text(call[main], call.total()), name_of(main)));
}

}  // namespace

std::string typical_calls(const std::vector<TypicalRow>& rows) {
    const auto first = summary::first(rows, max_typical_rows);
    return table({{"Procedure", words},
                  {"Calls"},
                  {"Median"},
                  {"Its phases", unsorted},
                  {"p99"},
                  {"Its phases", unsorted}},
                 std::vector(first.begin(), first.end()), [](const TypicalRow& row) {
                     return cell(row.name ? escaped(summary::label_of(*row.name)) : "<b>all calls</b>") +
                            count_cell(row.calls) + typical_cell(row.median) + typical_cell(row.p99);
                 });
}

std::string concurrency_table(const Report& report) {
    Duration longest{};
    for (const ConcurrencyRow& row : report.concurrency) {
        longest = std::max(longest, CallGroup{row.calls, row.phases}.mean().total());
    }
    const auto cells_of = [&](const ConcurrencyRow& row) {
        std::string level = count_text(row.min_in_flight);
        if (row.max_in_flight != row.min_in_flight) level += "&ndash;" + count_text(row.max_in_flight);
        return number_cell(row.min_in_flight, level) + count_cell(row.calls) +
               number_cell(row.calls_per_second(), rate_text(row.calls_per_second())) +
               latency_cells(row.latency) + cell(phase_bar(CallGroup{row.calls, row.phases}.mean(), longest));
    };
    return table({{"In flight"}, {"Calls"}, {"Calls/s"}, {"p50"}, {"p99"}, {"Max"}, {"Mean call", unsorted}},
                 report.concurrency, cells_of);
}

std::string procedure_table(const Report& report) {
    const auto cells_of = [&](const ProcedureRow& row) {
        std::string name = escaped(summary::label_of(row.name));
        if (row.role != report.role)
            name += fmt::format(R"( <span class="muted">{}</span>)", name_of(row.role));
        return cell(name) + figure_cells(row.figures) + share_cell(row.figures.phases);
    };
    return table({{"Procedure", words},
                  {"Calls"},
                  {"Errors"},
                  {"Resends"},
                  {"p50"},
                  {"p99"},
                  {"Max"},
                  {"Time"},
                  {"Phases", unsorted}},
                 report.procedures, cells_of);
}

std::string peer_table(const Report& report) {
    const auto cells_of = [](const PeerRow& row) {
        return cell(escaped(row.address)) + figure_cells(row.figures) + count_cell(row.max_in_flight) +
               time_cell(row.round_trips.mean()) + share_cell(row.figures.phases);
    };
    return table({{"Peer", words},
                  {"Calls"},
                  {"Errors"},
                  {"Resends"},
                  {"p50"},
                  {"p99"},
                  {"Max"},
                  {"Time"},
                  {"In flight"},
                  {"RTT"},
                  {"Phases", unsorted}},
                 report.peers, cells_of);
}

std::string lock_table(const Report& report, const ShownCalls& shown) {
    const auto cells_of = [&](const LockRow& row) {
        const LockFigures& figures = row.figures;
        return lock_name_cell(row.lock) + time_cell(figures.call_wait) + count_cell(figures.calls_delayed) +
               count_cell(figures.waits) + time_cell(figures.max_wait) + sites_cell(row.waiters, shown) +
               sites_cell(row.holders, shown);
    };
    return table({{"Lock", words},
                  {"Delay"},
                  {"Calls"},
                  {"Waits"},
                  {"Longest"},
                  {"Waiters", unsorted},
                  {"Holders", unsorted}},
                 report.locks, cells_of);
}

}  // namespace rpcscope::html

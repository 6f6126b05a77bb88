#include "base/units.h"
#include "output/captions.h"
#include "output/html/table.h"
#include "output/text/summary_sections.h"

namespace rpcscope::output::html {
namespace {

constexpr std::size_t max_typical_rows = 9;
constexpr std::size_t max_sites = 3;

Cells figure_cells(Cell name, const report::Figures& figures, const Cells& resends) {
    Cells cells{std::move(name), count_cell("Calls", figures.calls),
                errors_cell(figures.errors, figures.statuses)};
    cells.insert(cells.end(), resends.begin(), resends.end());
    cells.insert(cells.end(), {time_cell("p50", figures.latency.quantile(500)),
                               time_cell("p99", figures.latency.quantile(990)),
                               time_cell("Max", figures.latency.max()), time_cell("Time", figures.time())});
    return cells;
}

/// A call's own count is of duplicates for ONC RPC, and of packets for Rx.
Cell call_resends_cell(const Transports& transports, const report::Figures& figures) {
    const std::string_view heading = !transports.has_rx      ? "Duplicate calls"
                                     : transports.has_oncrpc ? "Duplicates, Rx resends"
                                                             : "Rx resends";
    return count_cell(heading, figures.resends);
}

Cells peer_resend_cells(const Transports& transports, const report::PeerRow& row) {
    Cells cells;
    if (transports.has_oncrpc) {
        cells.push_back(call_resends_cell(transports, row.figures));
        cells.push_back(count_cell("TCP retransmissions", row.transport.tcp_retransmits));
    }
    if (transports.has_rx) {
        const report::TransportCounts& counts = row.transport;
        cells.push_back(number_cell("Rx resends sent", counts.rx_sent,
                                    resends_text(counts.rx_sent, row.rx_packets.sent)));
        cells.push_back(number_cell("Rx resends received", counts.rx_received,
                                    resends_text(counts.rx_received, row.rx_packets.received)));
    }
    return cells;
}

Cell completion_rate_cell(const report::Report& report, const report::ConcurrencyRow& row) {
    const std::optional<double> rate = report.steady_rate(row);
    return number_cell("Completed/s while at this level", rate.value_or(0), rate ? rate_text(*rate) : "-");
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
    return {{"lock", lock->name},
            {"kind", name_of(lock->kind)},
            {"address", address_text(lock->address)},
            {"offset", lock->offset.value_or("")}};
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
    const Duration watched = report.time_watched();
    return table(report.concurrency, [&](const report::ConcurrencyRow& row) -> Cells {
        std::string level = count_text(row.min_in_flight);
        if (row.max_in_flight != row.min_in_flight) level += "\u2013" + count_text(row.max_in_flight);
        return {number_cell("In flight", row.min_in_flight, level),
                count_cell("Calls", row.calls),
                number_cell("Share of the time", row.time_at_level.count(),
                            share_text(std::min(row.time_at_level, watched), watched)),
                completion_rate_cell(report, row),
                time_cell("p50", row.latency.quantile(500)),
                time_cell("p99", row.latency.quantile(990)),
                time_cell("Max", row.latency.max()),
                bar_cell("Mean call", report::CallGroup{row.calls, row.phases}.mean(), longest)};
    });
}

Markup procedure_table(const report::Report& report) {
    const Transports transports(report);
    return table(report.procedures, [&](const report::ProcedureRow& row) {
        const Fields name{{"text", summary::label_of(row.name)},
                          {"role", row.role == report.role ? "" : name_of(row.role)}};
        Cells cells = figure_cells({"Procedure", name, words}, row.figures,
                                   {call_resends_cell(transports, row.figures)});
        cells.push_back(bar_cell("Phases", row.figures.phases, row.figures.time()));
        return cells;
    });
}

Markup peer_table(const report::Report& report) {
    const Transports transports(report);
    return table(report.peers, [&](const report::PeerRow& row) {
        Cells cells = figure_cells({"Peer", {{"text", row.address}}, words}, row.figures,
                                   peer_resend_cells(transports, row));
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

// The summary's tables of calls: by procedure, by peer and by object.
#include <fmt/core.h>

#include "base/units.h"
#include "output/text/summary_sections.h"

namespace rpcscope::output::summary {
namespace {

constexpr std::size_t max_procedures = 12;
constexpr std::size_t max_peers = 5;
constexpr std::size_t max_objects = 5;

void add_procedures_of(TextPage& page, const report::Report& report, correlate::Role role,
                       const std::string& heading) {
    std::vector<const report::ProcedureRow*> rows;
    Duration time{};
    for (const report::ProcedureRow& row : report.procedures) {
        if (row.role != role) continue;
        rows.push_back(&row);
        time += row.figures.time();
    }
    TextTable table{{heading, "CALLS", "ERRORS", "P50", "P99", "MAX", "TIME"}};
    for (const report::ProcedureRow* row : first(rows, max_procedures)) {
        const report::Figures& figures = row->figures;
        table.rows.push_back({{label_of(row->name), count_text(figures.calls), count_text(figures.errors),
                               latency_text(figures.latency, 500), latency_text(figures.latency, 990),
                               latency_text(figures.latency, 1000), share_text(figures.time(), time)},
                              figures.phases});
    }
    page.table(table);
    add_remainder(page, table.rows.size(), rows.size());
}

std::string object_heading(const report::Report& report) {
    // Only Rx programs have no version.
    const auto uses_rx = [](const report::ProcedureRow& row) { return row.name.version == 0; };
    if (std::ranges::none_of(report.procedures, uses_rx)) return "FILE (HANDLE HASH)";
    return std::ranges::all_of(report.procedures, uses_rx) ? "VOLUME" : "FILE OR VOLUME";
}

}  // namespace

std::string latency_text(const report::Histogram& latency, unsigned per_mille) {
    return latency.count() == 0 ? "-" : duration_text(latency.quantile(per_mille));
}

std::string peer_heading(correlate::Role role) {
    if (role == correlate::Role::wire) return "PEER";
    return role == correlate::Role::server ? "CLIENT" : "SERVER";
}

std::vector<std::string> resend_notes(const report::PeerRow& row) {
    const report::TransportCounts& counts = row.transport;
    if (counts.rx_sent + counts.rx_received == 0) return {};
    std::string note = fmt::format("Resends: {} sent, {} received, {} needless", count_text(counts.rx_sent),
                                   count_text(counts.rx_received), count_text(counts.rx_spurious));
    if (const correlate::RoundTrips& trips = row.round_trips; trips.samples > 0) {
        note += fmt::format("; RTT {}, up to {}", duration_text(trips.mean()), duration_text(trips.max));
    }
    return {note};
}

std::string label_of(const report::ProcedureName& name) {
    if (name.program == report::other_name) return report::other_name;
    if (name.version == 0) return fmt::format("{} {}", name.program, name.action());
    const bool ends_in_digit = name.program.find_last_of("0123456789") + 1 == name.program.size();
    return fmt::format("{}{}{} {}", name.program, ends_in_digit ? "v" : "", name.version, name.action());
}

void add_remainder(TextPage& page, std::size_t shown, std::size_t all) {
    if (all > shown) page.note(fmt::format("and {} more", count_text(all - shown)));
}

void add_procedures(TextPage& page, const report::Report& report) {
    add_procedures_of(page, report, report.role, "PROCEDURE");
    if (report.role != correlate::Role::client)
        add_procedures_of(page, report, correlate::Role::client, "OUTGOING CALL");
    if (report.role != correlate::Role::wire)
        add_procedures_of(page, report, correlate::Role::wire, "ON THE WIRE");
}

void add_peers(TextPage& page, const report::Report& report) {
    TextTable table{{peer_heading(report.role), "CALLS", "IN FLIGHT", "P50", "P99", "TIME"}};
    for (const report::PeerRow& row : first(report.peers, max_peers)) {
        const report::Figures& figures = row.figures;
        table.rows.push_back({{row.address, count_text(figures.calls), count_text(row.max_in_flight),
                               latency_text(figures.latency, 500), latency_text(figures.latency, 990),
                               share_text(figures.time(), report.totals.time())},
                              figures.phases,
                              resend_notes(row)});
    }
    page.table(table);
    add_remainder(page, table.rows.size(), report.peers.size());
}

void add_objects(TextPage& page, const report::Report& report) {
    TextTable table{{object_heading(report), "CALLS", "BYTES", "MAX", "TIME"}};
    for (const report::ObjectRow& row : first(report.objects, max_objects)) {
        const report::ObjectFigures& figures = row.figures;
        table.rows.push_back(
            {{row.object, count_text(figures.calls), bytes_text(figures.request_bytes + figures.reply_bytes),
              duration_text(figures.max), share_text(figures.cost(), report.totals.time())},
             figures.phases});
    }
    page.table(table);
}

}  // namespace rpcscope::output::summary

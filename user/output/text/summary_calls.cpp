// The summary's tables of calls: by procedure, by peer and by what they were about, and the slowest.
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "base/units.h"
#include "output/captions.h"
#include "output/text/summary_sections.h"
#include "protocol/names.h"
#include "report/diagnose/phrases.h"

namespace rpcscope::output::summary {
namespace {

constexpr std::size_t max_procedures = 12;
constexpr std::size_t max_peers = 5;
constexpr std::size_t max_subjects = 5;
constexpr std::size_t max_slowest = 3;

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
                              figures.phases,
                              error_notes(figures.statuses)});
    }
    page.table(table);
    add_remainder(page, table.rows.size(), rows.size());
}

TextTable subject_table(const std::string& heading) {
    return {{heading, "CALLS", "ERRORS", "BYTES", "MAX", "TIME"}};
}

TextTable::Row subject_row(const report::Report& report, std::string name,
                           const report::ObjectFigures& figures) {
    return {{std::move(name), count_text(figures.calls), count_text(figures.errors),
             bytes_text(figures.request_bytes + figures.reply_bytes), duration_text(figures.max),
             share_text(figures.cost(), report.totals.time())},
            figures.phases};
}

template <typename LabelOf>
void add_groups(TextPage& page, const report::Report& report, const std::string& heading,
                const std::vector<report::GroupRow>& rows, LabelOf label_of) {
    TextTable table = subject_table(heading);
    for (const report::GroupRow& row : first(rows, max_subjects)) {
        table.rows.push_back(subject_row(report, label_of(row), row.figures));
        table.rows.back().notes = error_notes(row.statuses);
    }
    page.table(table);
    add_remainder(page, table.rows.size(), rows.size());
}

std::vector<std::string> notes_on_slow(const report::CallRecord& call, const report::Report& report) {
    std::vector<std::string> about;
    if (call.xid) about.push_back(fmt::format("xid {:#010x}", *call.xid));
    if (call.status && protocol::names_error(*call.status)) about.push_back(*call.status);
    if (!call.status) about.emplace_back(name_of(call.outcome));
    if (call.uid) about.push_back(fmt::format("uid {}", *call.uid));
    if (std::string subject = call_subject(call, report); !subject.empty())
        about.push_back(std::move(subject));
    std::vector<std::string> notes;
    if (!about.empty()) notes.push_back(absl::StrJoin(about, ", "));
    if (call.waits.empty()) return notes;
    const report::WaitRecord& wait = call.waits.front();
    // A short wait beside a long silence explains nothing, and a wait for the peer only repeats the bar.
    const bool is_for_peer = wait.phase == correlate::Phase::send || wait.phase == correlate::Phase::receive;
    if (4 * wait.duration >= call.phases.total() && !is_for_peer)
        notes.push_back(fmt::format("Waited {}: {}", duration_text(wait.duration), state_text(wait)));
    return notes;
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
    std::string note = fmt::format(
        "Resends: {} to it, {} from it, {} needless", resends_text(counts.rx_sent, row.rx_packets.sent),
        resends_text(counts.rx_received, row.rx_packets.received), count_text(counts.rx_spurious));
    const correlate::RoundTrips& trips = row.round_trips;
    if (trips.samples == 0) return {note};
    return {note, fmt::format("RTT {}, up to {}", duration_text(trips.mean()), duration_text(trips.max))};
}

std::vector<std::string> error_notes(const report::StatusCounts& statuses) {
    const std::vector<std::string> items = error_items(statuses);
    if (items.empty()) return {};
    return {"Errors: " + absl::StrJoin(items, ", ")};
}

std::vector<std::string> notes_on(const report::PeerRow& row) {
    std::vector<std::string> notes = error_notes(row.figures.statuses);
    std::ranges::move(resend_notes(row), std::back_inserter(notes));
    return notes;
}

std::string label_of(const report::ProcedureName& name) {
    if (name.program == report::other_name) return report::other_name;
    return program_label(name) + ' ' + name.action();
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
                              notes_on(row)});
    }
    page.table(table);
    add_remainder(page, table.rows.size(), report.peers.size());
}

void add_subjects(TextPage& page, const report::Report& report) {
    // A table of one export or user would repeat the totals, and the files name the export.
    if (report.exports.size() > 1) add_groups(page, report, "EXPORT", report.exports, export_label);
    add_groups(page, report, "VOLUME", report.volumes, [&](const report::GroupRow& row) {
        return row.id ? report::volume_text(*row.id, report.names) : report::other_name;
    });
    TextTable files = subject_table("FILE");
    for (const report::FileRow& row : first(report.files, max_subjects)) {
        files.rows.push_back(subject_row(report, file_label(row, report), row.figures));
    }
    page.table(files);
    if (report.users.size() > 1) add_groups(page, report, "USER", report.users, user_label);
}

void add_slowest(TextPage& page, const report::Report& report) {
    TextTable table{{"SLOWEST CALL", peer_heading(report.role), "BEGAN (UTC)", "TOOK"}};
    for (const report::CallRecord& call : report.slowest) {
        if (call.role != report.role || table.rows.size() == max_slowest) continue;
        table.rows.push_back({{label_of(call.name), report::findings::address_of(call.peer),
                               timestamp_text(call.start).substr(11, 12), duration_text(call.phases.total())},
                              call.phases,
                              notes_on_slow(call, report)});
    }
    page.table(table);
}

}  // namespace rpcscope::output::summary

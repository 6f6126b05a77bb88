#include "output/text/summary.h"

#include <fmt/core.h>

#include "base/units.h"
#include "output/captions.h"
#include "output/text/summary_sections.h"

namespace rpcscope::output {
namespace summary {
namespace {

constexpr std::size_t max_names = 4;

void add_short_list(TextPage& page, std::string_view word, std::vector<std::string> items) {
    if (items.size() > max_names + 1) {
        const std::size_t more = items.size() - max_names;
        items.resize(max_names);
        items.push_back(fmt::format("and {} more", count_text(more)));
    }
    if (!items.empty()) page.list(label(word), items);
}

void add_source(TextPage& page, const report::Report& report) {
    const report::ReportSource& source = report.source;
    std::vector<std::string> processes;
    processes.reserve(source.processes.size());
    for (const correlate::TracedProcess& process : source.processes) {
        processes.push_back(fmt::format("{} (pid {})", process.name, process.pid));
    }
    add_short_list(page, "Traced", processes);

    page.paragraph(time_text(report) + (source.host.empty() ? "" : " on " + source.host), label("For"));
}

std::vector<std::string> misses(const report::Report& report, bool loses_calls) {
    std::vector<std::string> items;
    for (const auto& [miss, count] : report.quality.missed.described()) {
        if (miss.loses_calls == loses_calls) add_count(items, count, miss.singular, miss.meaning);
    }
    return items;
}

std::string calls_text(const report::Report& report) {
    constexpr auto verbs = std::to_array<std::string_view>({"served", "made", "seen"});
    std::string text = fmt::format("{} {}", count_text(report.totals.calls),
                                   verbs.at(static_cast<std::size_t>(report.role)));
    if (report.duration <= Duration{}) return text;
    const std::string rate = rate_text(report.calls_per_second(report.totals.calls));
    if (!report.estimate) return fmt::format("{} ({}/s)", text, rate);
    return fmt::format("{} in the windows, of about {} ({}/s)", text, count_text(report.estimate->calls),
                       rate);
}

void add_totals(TextPage& page, const report::Report& report) {
    const report::Figures& totals = report.totals;
    page.gap();
    if (totals.calls == 0) {
        page.paragraph(no_calls_text(report));
        return;
    }
    std::vector<std::string> calls{calls_text(report), counted(totals.errors, "error")};
    add_count(calls, totals.aborted, "aborted", "aborted");
    add_count(calls, totals.unanswered, "unanswered", "unanswered");
    add_count(calls, totals.open, "still open", "still open");
    page.list(label("Calls"), calls);
    add_errors(page, totals.statuses);
    if (totals.latency.count() != 0) add_latency(page, totals.latency);
    page.breakdown(label("Time"), totals.phases, legend_of(report));
}

std::string socket_text(const Flow& flow) {
    std::string text = fmt::format("{} {}", name_of(flow.transport), to_string(flow.local));
    return flow.peer.port == 0 ? text : fmt::format("{} with {}", text, to_string(flow.peer));
}

void add_backlogs(TextPage& page, const report::Report& report) {
    // Less than this is usually the last reply, waiting for a delayed ACK.
    constexpr std::uint64_t least_notable_unsent = 4096;
    std::vector<SocketState> sockets;
    std::copy_if(report.sockets.begin(), report.sockets.end(), std::back_inserter(sockets),
                 [](const SocketState& socket) {
                     return socket.unread_bytes != 0 ||
                            (!socket.listening && socket.unsent_bytes >= least_notable_unsent);
                 });
    sort_costliest_first(sockets,
                         [](const SocketState& socket) { return socket.unread_bytes + socket.unsent_bytes; });
    TextTable table{{"SOCKET QUEUES AT THE END", "UNREAD", "UNSENT"}};
    for (const SocketState& socket : first(sockets, max_names)) {
        table.rows.push_back(
            {{socket_text(socket.flow),
              socket.listening ? counted(socket.unread_bytes, "connection") : bytes_text(socket.unread_bytes),
              socket.listening ? "-" : bytes_text(socket.unsent_bytes)}});
    }
    page.table(table);
    add_remainder(page, table.rows.size(), sockets.size());
}

}  // namespace

std::string label(std::string_view word) {
    return fmt::format("{:<9}", word);
}

void add_count(std::vector<std::string>& items, std::uint64_t count, std::string_view singular,
               std::string_view plural) {
    if (count != 0) items.push_back(counted(count, singular, plural));
}

void add_filters(TextPage& page, const report::Report& report) {
    std::vector<std::string> items = options_of(report.filters);
    if (report.filters.slower_than) items.back() += " (only for the slowest calls)";
    add_count(items, report.excluded_calls, "call left out", "calls left out");
    if (!items.empty()) page.list(label("Filters"), items);
}

void add_loss_warning(TextPage& page, const report::Report& report) {
    const std::vector<std::string> losses = misses(report, true);
    if (losses.empty() && !report.estimate) return;
    page.gap();
    if (report.estimate) page.warning(coverage_text(report));
    if (losses.empty()) return;
    std::string text;
    for (const std::string& loss : losses) text += (text.empty() ? "Calls may be missing: " : "; ") + loss;
    text += '.';
    if (report.quality.missed[Miss::lost_events] != 0) text += " Try a larger --buffer-size.";
    page.warning(text);
}

std::vector<std::string> finding_labels(const report::Report& report) {
    std::vector<std::string> labels;
    std::size_t width = 0;
    for (const report::Finding& finding : report.findings)
        width = std::max(width, labels.emplace_back((finding.caused_by ? "  " : "") + finding.id).size());
    for (std::string& label : labels) label.resize(width, ' ');
    return labels;
}

void add_findings(TextPage& page, const report::Report& report) {
    if (report.findings.empty()) return;
    const std::vector<std::string> labels = finding_labels(report);
    page.gap();
    page.heading("FINDINGS");
    for (std::size_t index = 0; index < labels.size(); ++index) {
        const report::Finding& finding = report.findings[index];
        page.paragraph(finding.summary, labels[index] + "  ");
        const bool ends_family = index + 1 == labels.size() || !report.findings[index + 1].caused_by;
        const std::string& advice = report.findings[finding.caused_by.value_or(index)].advice;
        if (ends_family && !advice.empty())
            page.paragraph(advice, fmt::format("{:<{}}  ", "  advice", labels[index].size()));
    }
}

std::string no_calls_text(const report::Report& report) {
    if (report.excluded_calls != 0) return "No calls matched the filters.";
    if (!report.quality.undecoded_sockets.empty())
        return "No calls were seen, but some traffic was not decoded.";
    const bool has_backlog = std::any_of(report.sockets.begin(), report.sockets.end(),
                                         [](const SocketState& socket) { return socket.unread_bytes != 0; });
    return has_backlog ? "No calls were seen, but the target has input that it has not read."
                       : "No calls were seen.";
}

std::vector<correlate::Phase> legend_of(const report::Report& report) {
    correlate::PhaseTimes anywhere;
    for (const report::ProcedureRow& row : report.procedures) anywhere += row.figures.phases;
    std::vector<correlate::Phase> legend;
    for (const correlate::Phase phase : correlate::all_phases) {
        if (anywhere[phase] > Duration{}) legend.push_back(phase);
    }
    sort_costliest_first(legend, [&](correlate::Phase phase) { return report.totals.phases[phase]; });
    return legend;
}

void add_errors(TextPage& page, const report::StatusCounts& statuses) {
    if (const auto items = error_items(statuses); !items.empty()) page.list(label("Errors"), items);
}

void add_latency(TextPage& page, const report::Histogram& latency) {
    page.list(label("Latency"), {"p50 " + latency_text(latency, 500), "p90 " + latency_text(latency, 900),
                                 "p99 " + latency_text(latency, 990), "p99.9 " + latency_text(latency, 999),
                                 "max " + latency_text(latency, 1000)});
}

void add_undecoded_sockets(TextPage& page, const report::Report& report) {
    const auto& sockets = report.quality.undecoded_sockets;
    TextTable table{{"SOCKET NOT DECODED", "BYTES", "CONTENT"}};
    for (const SocketUndecoded& socket : first(sockets, max_names)) {
        table.rows.push_back({{socket_text(socket.flow), bytes_text(socket.bytes),
                               std::string(content_text(socket).value_or("not RPC"))}});
    }
    page.table(table);
    add_remainder(page, table.rows.size(), sockets.size());
}

void add_resends(TextPage& page, const report::Report& report) {
    const report::Resends& resends = report.resends;
    std::vector<std::string> items;
    add_count(items, resends.duplicate_calls, "duplicate call");
    add_count(items, resends.duplicate_replies, "duplicate reply", "duplicate replies");
    const report::TransportCounts& transport = resends.transport;
    add_count(items, transport.tcp_retransmits, "TCP retransmission");
    if (transport.rx_sent + transport.rx_received != 0) {
        items.push_back(resends_text(transport.rx_sent, report.rx_packets.sent) + " Rx packets to peers");
        items.push_back(resends_text(transport.rx_received, report.rx_packets.received) + " from peers");
    }
    add_count(items, transport.rx_spurious, "of those needless", "of those needless");
    add_count(items, transport.busy_packets, "BUSY packet");
    add_count(items, transport.throttled_aborts, "throttled abort");
    add_count(items, resends.socket_drops, "datagram dropped at a socket", "datagrams dropped at a socket");
    if (items.empty() && report.totals.calls != 0) items.emplace_back("none");
    if (!items.empty()) page.list(label("Resends"), items);
}

void add_caveats(TextPage& page, const report::Report& report) {
    if (const auto items = misses(report, false); !items.empty()) page.list(label("Notes"), items);
    std::vector<std::string> modules;
    modules.reserve(report.quality.modules_without_symbols.size());
    for (const Module& module : report.quality.modules_without_symbols) {
        modules.push_back(module.path.substr(module.path.rfind('/') + 1));
    }
    if (modules.empty()) return;
    modules.front() = "missing from " + modules.front();
    add_short_list(page, "Symbols", modules);
    if (const std::string text = inference_text(report); !text.empty()) page.paragraph(text, label(""));
    page.paragraph(
        "Install the -dbgsym or -debuginfo packages, or use --debug-dir DIR or, when tracing, --debuginfod.",
        label(""));
}

}  // namespace summary

std::string text_summary(const report::Report& report, const Terminal& terminal) {
    using namespace summary;
    TextPage page(terminal);
    add_source(page, report);
    add_filters(page, report);
    add_loss_warning(page, report);
    for (const std::string& warning : report.warnings) page.warning(warning);
    add_findings(page, report);
    add_totals(page, report);
    add_procedures(page, report);
    add_peers(page, report);
    add_subjects(page, report);
    add_slowest(page, report);
    add_places(page, report);
    add_concurrency(page, report);
    add_profile(page, report);
    add_locks(page, report);
    add_open_calls(page, report);
    add_blocked_threads(page, report);
    add_backlogs(page, report);
    add_undecoded_sockets(page, report);
    page.gap();
    add_resends(page, report);
    add_caveats(page, report);
    return page.text();
}

}  // namespace rpcscope::output

// The top of the page: what was traced, the headline figures and the warnings.
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "assets.h"
#include "base/units.h"
#include "output/captions.h"
#include "output/html/sections.h"
#include "output/warning_markup.h"

namespace rpcscope::output::html {
namespace {

std::vector<Fields> headline_figures(const report::Report& report) {
    std::vector<Fields> figures;
    const auto add_time = [&](std::string_view label, Duration time) {
        figures.push_back({{"label", label}, {"value", duration_text(time)}});
    };
    const auto add_count = [&](std::string_view label, std::uint64_t count, bool shows_zero = false) {
        if (count != 0 || shows_zero) figures.push_back({{"label", label}, {"value", count_text(count)}});
    };
    const report::Figures& totals = report.totals;
    add_count("calls", totals.calls, true);
    if (totals.latency.count() != 0) {
        add_time("median", totals.latency.quantile(500));
        add_time("p99", totals.latency.quantile(990));
        add_time("longest", totals.latency.max());
    }
    add_count("errors", totals.errors, true);
    add_count("unanswered", totals.unanswered);
    add_count("still open", totals.open);

    const Transports transports(report);
    const report::Resends& resends = report.resends;
    add_count("duplicate calls", resends.duplicate_calls, transports.has_oncrpc);
    add_count("duplicate replies", resends.duplicate_replies);
    add_count("TCP retransmissions", resends.transport.tcp_retransmits, transports.has_oncrpc);
    if (const report::TransportCounts& counts = resends.transport; transports.has_rx) {
        figures.push_back(
            {{"label", "Rx resends sent"}, {"value", resends_text(counts.rx_sent, report.rx_packets.sent)}});
        figures.push_back({{"label", "Rx resends received"},
                           {"value", resends_text(counts.rx_received, report.rx_packets.received)}});
    }
    add_count("socket drops", resends.socket_drops);
    return figures;
}

std::string gaps_text(const report::Report& report) {
    const report::TraceClock clock(report);
    const auto& stretches = clock.stretches();
    if (stretches.size() == 1) return "";
    const std::string end = timestamp_text(stretches.back().start + stretches.back().length);
    return fmt::format("Merged from {} stretches of time, the last ending {} {} UTC; the gaps do not count.",
                       stretches.size(), end.substr(0, 10), end.substr(11, 8));
}

}  // namespace

Transports::Transports(const report::Report& report) {
    const report::TransportCounts& counts = report.resends.transport;
    has_oncrpc = counts.tcp_retransmits != 0;
    has_rx = counts.rx_sent + counts.rx_received != 0;
    for (const report::ProcedureRow& row : report.procedures) {
        // Only Rx programs have no version.
        if (row.name.program != report::other_name) (row.name.version == 0 ? has_rx : has_oncrpc) = true;
    }
}

Markup heading(const report::Report& report) {
    return render(assets::heading_mustache,
                  {{"subject", subject_text(report)},
                   {"scope", scope_text(report), max_sentence_width},
                   {"gaps", gaps_text(report)},
                   {"figures", headline_figures(report)},
                   {"errors", absl::StrJoin(error_items(report.totals.statuses), ", "), max_sentence_width},
                   {"warnings", warning_paragraphs(warning_sentences(report))}});
}

}  // namespace rpcscope::output::html

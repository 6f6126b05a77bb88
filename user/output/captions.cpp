#include "output/captions.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/units.h"

namespace rpcscope::output {

std::string subject_text(const report::Report& report) {
    const report::ReportSource& source = report.source;
    if (source.kind == SourceKind::capture) return "Packet capture";
    std::set<std::string> names;
    for (const correlate::TracedProcess& process : source.processes) names.insert(process.name);
    return (names.empty() ? "Trace" : absl::StrJoin(names, ", ")) +
           (source.host.empty() ? "" : " on " + source.host);
}

std::string time_text(const report::Report& report) {
    const std::string start = timestamp_text(report.source.start);
    return fmt::format("{} from {} {} UTC", duration_text(report.duration), start.substr(0, 10),
                       start.substr(11, 8));
}

std::string scope_text(const report::Report& report) {
    std::string text = time_text(report);
    for (const std::string& option : options_of(report.filters)) text += ' ' + option;
    return text;
}

std::string loss_text(const report::Report& report) {
    std::vector<std::string> losses;
    for (const auto& [miss, count] : report.quality.missed.described()) {
        if (miss.loses_calls && count != 0)
            losses.push_back(fmt::format("{}: {}", miss.meaning, count_text(count)));
    }
    std::string coverage = coverage_text(report);
    if (losses.empty()) return coverage;
    return coverage + (coverage.empty() ? "" : " ") + "Calls may be missing (" + absl::StrJoin(losses, "; ") +
           ").";
}

std::string coverage_text(const report::Report& report) {
    if (!report.estimate) return "";
    // Rounded down, so that a short gap does not read as none.
    const double percent = std::floor(report.estimate->coverage * 1000) / 10;
    return fmt::format(
        "Only {:g}% of the time was traced. Rates and the total of about {} are estimates; "
        "other figures are of the calls seen.",
        percent, counted(report.estimate->calls, "call"));
}

}  // namespace rpcscope::output

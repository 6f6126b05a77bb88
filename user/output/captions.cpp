#include "output/captions.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <set>

#include "report/units.h"

namespace rpcscope {

std::string subject_text(const Report& report) {
    const ReportSource& source = report.source;
    if (source.kind == SourceKind::capture) return "Packet capture";
    std::set<std::string> names;
    for (const TracedProcess& process : source.processes) names.insert(process.name);
    return (names.empty() ? "Trace" : absl::StrJoin(names, ", ")) +
           (source.host.empty() ? "" : " on " + source.host);
}

std::string scope_text(const Report& report) {
    const std::string start = timestamp_text(report.source.start);
    const std::size_t date_end = start.find('T');
    std::string text =
        fmt::format("{} from {} {} UTC", duration_text(report.duration), start.substr(0, date_end),
                    start.substr(date_end + 1, sizeof "hh:mm:ss" - 1));
    const Filters& filters = report.filters;
    for (const Network& peer : filters.peers) text += " --peer " + to_string(peer);
    for (const std::string& procedure : filters.procedures) text += " --procedure " + procedure;
    if (filters.slower_than) text += " --slower-than " + duration_text(*filters.slower_than);
    return text;
}

std::string loss_text(const Report& report) {
    std::vector<std::string> losses;
    for (std::size_t index = 0; index < miss_descriptions.size(); ++index) {
        const MissDescription& miss = miss_descriptions[index];
        const std::uint64_t count = report.quality.missed[static_cast<Miss>(index)];
        if (miss.loses_calls && count != 0)
            losses.push_back(fmt::format("{}: {}", miss.meaning, count_text(count)));
    }
    return losses.empty() ? "" : "Calls may be missing (" + absl::StrJoin(losses, "; ") + ").";
}

}  // namespace rpcscope

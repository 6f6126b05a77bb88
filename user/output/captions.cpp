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

std::optional<std::string_view> content_text(const SocketUndecoded& socket) {
    if (socket.looks_like_tls) return "TLS";
    if (socket.is_multipath) return "MPTCP";
    return std::nullopt;
}

std::string inference_text(const report::Report& report) {
    const auto is_inferred = [](const report::LockRow& row) { return row.lock && row.lock->offset; };
    if (report.quality.inferred_names.empty() && std::ranges::none_of(report.locks, is_inferred)) return "";
    return fmt::format("{} marks a name inferred from the binary's own messages; --json has its offset.",
                       inferred_mark);
}

std::string resends_text(std::uint64_t resends, std::uint64_t packets) {
    if (resends == 0 || packets < resends) return count_text(resends);
    const double percent = 100 * static_cast<double>(resends) / static_cast<double>(packets);
    return fmt::format("{} ({}%)", count_text(resends),
                       percent < 0.1 ? "<0.1" : fmt::format("{:.1f}", percent));
}

std::vector<std::string> error_items(const report::StatusCounts& statuses) {
    constexpr std::size_t most_named = 4;
    std::vector<std::string> items;
    std::uint64_t others = 0;
    for (const auto& [status, count] : report::errors_among(statuses)) {
        if (items.size() < most_named && status != report::other_name) {
            // A number with no name must not run into its count.
            const bool is_number = number_in<std::int64_t>(status).has_value();
            items.push_back(fmt::format("{} {}{}", count_text(count), is_number ? "of status " : "", status));
        } else {
            others += count;
        }
    }
    if (others != 0) items.push_back(counted(others, "other"));
    return items;
}

std::vector<std::string> operation_items(const report::CallRecord& call) {
    std::vector<std::string> items = call.operations;
    if (call.operations_left_out != 0) items.push_back(fmt::format("and {} more", call.operations_left_out));
    return items;
}

std::string file_label(const report::FileRow& row, const report::Report& report) {
    return row.file ? file_text(*row.file, report.names) : "other files";
}

std::string export_label(const report::GroupRow& row) {
    return row.id ? fmt::format("export {}", *row.id) : "other exports";
}

std::string volume_label(const report::GroupRow& row, const report::Report& report) {
    return row.id ? "volume " + report::volume_text(*row.id, report.names) : "other volumes";
}

std::string user_label(const report::GroupRow& row) {
    return row.id ? fmt::format("uid {}", *row.id) : "other users";
}

std::string call_subject(const report::CallRecord& call, const report::Report& report) {
    if (call.file) return file_text(*call.file, report.names);
    const std::optional<std::uint32_t> volume = number_in<std::uint32_t>(call.object.value_or(""));
    return volume ? "volume " + report::volume_text(*volume, report.names) : "";
}

}  // namespace rpcscope::output

#include "report/warnings.h"

#include <fmt/format.h>

#include "base/units.h"

namespace rpcscope::report {
namespace {

std::string_view why_lacking(Filter filter) {
    switch (filter) {
        case Filter::peer:
        case Filter::procedure: break;
        case Filter::status: return "has a reply that could be read";
        case Filter::uid: return "has a uid, which only AUTH_SYS sends";
        case Filter::export_id: return "has one of NFS-Ganesha's file handles, which give the export";
        case Filter::volume: return "names an AFS volume";
        case Filter::object: return "names a file or a volume";
    }
    return "can be judged";
}

std::string why_none_matched(const Report& report) {
    const Exclusions& excluded = report.exclusions;
    const std::string calls = counted(report.excluded_calls, "call");
    for (const Filter filter : all_filters) {
        if (excluded[filter].calls != report.excluded_calls) continue;
        const std::vector<std::string> options = options_of(report.filters, filter);
        std::string text = fmt::format("{} matched none of {}", fmt::join(options, " "), calls);
        if (excluded[filter].lacking == report.excluded_calls)
            text += fmt::format(": none {}", why_lacking(filter));
        return text;
    }
    return fmt::format("each filter matched some of {}, but no call matched them all", calls);
}

}  // namespace

std::optional<std::string> filter_warning(const Report& report) {
    const Exclusions& excluded = report.exclusions;
    std::vector<std::string> parts;
    if (report.excluded_calls != 0 && report.procedures.empty()) parts.push_back(why_none_matched(report));
    if (excluded.encrypted != 0) {
        parts.push_back(
            fmt::format("encryption hides what the filters ask about in {}, left out{}",
                        counted(excluded.encrypted, "call"),
                        report.source.kind == SourceKind::live ? " (for AFS, trace with --uprobes)" : ""));
    }
    return parts.empty() ? std::nullopt : std::optional(fmt::format("{}", fmt::join(parts, "; ")));
}

std::vector<std::string> warnings_of(const Report& report, const std::vector<std::string>& of_input) {
    std::vector<std::string> warnings;
    for (const std::string& warning : of_input) {
        if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
    }
    // A server's talk with its back end is not RPC either, and hides no call.
    const bool saw_calls = !report.procedures.empty() || report.excluded_calls != 0;
    std::uint64_t tls_bytes = 0;
    std::uint64_t multipath_bytes = 0;
    std::uint64_t other_bytes = 0;
    for (const SocketUndecoded& socket : report.quality.undecoded_sockets) {
        std::uint64_t& plain_bytes = socket.is_multipath ? multipath_bytes : other_bytes;
        (socket.looks_like_tls ? tls_bytes : plain_bytes) += socket.bytes;
    }
    if (multipath_bytes != 0)
        warnings.push_back(bytes_text(multipath_bytes) +
                           " of MPTCP traffic was skipped, with any calls in it");
    if (tls_bytes != 0)
        warnings.push_back(bytes_text(tls_bytes) + " of TLS traffic was skipped, with any calls in it");
    if (other_bytes != 0 && !saw_calls)
        warnings.push_back(bytes_text(other_bytes) + " of traffic was skipped, as it is not ONC RPC or Rx");
    if (std::optional<std::string> warning = filter_warning(report)) warnings.push_back(std::move(*warning));
    return warnings;
}

}  // namespace rpcscope::report

// Calls that waited for the server to get round to them.
#include <fmt/core.h>

#include "base/units.h"
#include "report/diagnose/evidence.h"
#include "report/diagnose/rules.h"

namespace rpcscope::report::findings {
namespace {

/// A mean, so that two workers count although they are not stuck for quite the whole time.
constexpr double min_stuck_workers = 1.5;

bool unread_for_want_of_workers(const Report& report) {
    const auto is_inline_server = [&](const correlate::TracedProcess& process) {
        return process.pid == report.stuck_workers.pid &&
               process.model == correlate::ThreadModel::inline_calls;
    };
    return report.stuck_workers.mean >= min_stuck_workers &&
           std::ranges::any_of(report.source.processes, is_inline_server);
}

}  // namespace

std::optional<Finding> socket_backlog(const Report& report) {
    const std::optional<Delays> delays = Delays::of(report, {Cause::unread});
    if (!delays || unread_for_want_of_workers(report)) return std::nullopt;
    std::string sentence = fmt::format("{}{} lay unread in the socket for {}",
                                       report.role == correlate::Role::client ? "Replies to " : "",
                                       delays->who(), delays->how_long());
    const auto busiest = std::ranges::max_element(report.peers, {}, &PeerRow::max_in_flight);
    const bool has_pipeline = busiest != report.peers.end() && busiest->max_in_flight > 1;
    if (has_pipeline) {
        sentence += fmt::format(", with as many as {} in flight {} {}", count_text(busiest->max_in_flight),
                                report.role == correlate::Role::client ? "to" : "from", busiest->address);
    }
    Finding finding = delays->finding("socket_backlog", sentence);
    if (has_pipeline) add_name(finding.peers, busiest->address);
    return finding;
}

std::optional<Finding> pool_exhausted(const Report& report) {
    const bool counts_unread = unread_for_want_of_workers(report);
    const std::optional<Delays> delays = counts_unread ? Delays::of(report, {Cause::no_worker, Cause::unread})
                                                       : Delays::of(report, {Cause::no_worker});
    if (!delays) return std::nullopt;
    std::string sentence =
        fmt::format("{} waited {} for a free worker thread", delays->who(), delays->how_long());
    if (counts_unread) {
        sentence += fmt::format(", while {:.0f} were blocked in other calls", report.stuck_workers.mean);
    }
    return delays->finding("pool_exhausted", sentence);
}

}  // namespace rpcscope::report::findings

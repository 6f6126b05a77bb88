#include "report/diagnose/thresholds.h"

#include <algorithm>
#include <array>
#include <map>

namespace rpcscope::report::findings {
namespace {

using Rows = std::span<const DelayRow* const>;

/// What the calls that were delayed at least this severely must add up to.
struct Threshold {
    Severity severity;
    std::uint64_t calls;
    unsigned percent_of_calls;
    int percent_of_time;
    std::optional<Cause> only_for = std::nullopt;
    bool is_for_each_group = false;  ///< It is enough that one procedure, or one client, reaches it.

    [[nodiscard]] bool is_reached(const VictimCounts& counts, std::uint64_t all_calls,
                                  Duration all_time) const {
        return counts.all() >= calls && counts.all() * 100 >= all_calls * percent_of_calls &&
               counts.lost >= all_time / 100 * percent_of_time;
    }
};

// The shorter the delay, the more calls it takes to tell it from the scheduler's doing on a busy host.
constexpr std::array thresholds{
    Threshold{.severity = Severity::slight, .calls = 500, .percent_of_calls = 10, .percent_of_time = 33},
    Threshold{.severity = Severity::slight, .calls = 100, .percent_of_calls = 50, .percent_of_time = 50},
    // A starved server completes few calls. No other cause is this far from a healthy server's work.
    Threshold{.severity = Severity::slight,
              .calls = 20,
              .percent_of_calls = 25,
              .percent_of_time = 66,
              .only_for = Cause::processor},
    Threshold{.severity = Severity::clear,
              .calls = 20,
              .percent_of_calls = 25,
              .percent_of_time = 50,
              .is_for_each_group = true},
    Threshold{.severity = Severity::marked, .calls = 20, .percent_of_calls = 0, .percent_of_time = 25},
    Threshold{.severity = Severity::severe, .calls = 1, .percent_of_calls = 0, .percent_of_time = 2}};

bool is_reached_by_all(const Report& report, Rows rows, const Threshold& threshold) {
    VictimCounts counts;
    for (const DelayRow* row : rows) {
        if (row->severity >= threshold.severity) counts.absorb(row->whole.counts);
    }
    Duration whole = report.totals.time();
    // One stalled call must not vanish beside the thousands that queued behind it.
    if (threshold.severity == Severity::severe) whole = std::min(whole, report.duration);
    return threshold.is_reached(counts, report.totals.calls, whole);
}

bool is_reached_by_a_group(const Report& report, Rows rows, const Threshold& threshold) {
    std::map<ProcedureName, VictimCounts> procedures;
    for (const DelayRow* row : rows) {
        const std::optional<CallLink>& call = row->whole.worst.front().call;
        if (call && row->severity >= threshold.severity) procedures[call->name].absorb(row->whole.counts);
    }
    std::map<std::string, VictimCounts> clients;
    for (const ClientDelay& delay : report.client_delays) {
        const auto is_same = [&](const DelayRow* row) {
            return row->cause == delay.cause && row->culprit == delay.culprit;
        };
        if (std::ranges::any_of(rows, is_same)) clients[delay.client].absorb(delay.counts);
    }
    const auto is_reached = [&](const auto& group) {
        const Figures& own = figures_of(report, group.first);
        return threshold.is_reached(group.second, own.calls, own.time());
    };
    return !procedures.empty() &&
           (std::ranges::any_of(procedures, is_reached) || std::ranges::any_of(clients, is_reached));
}

}  // namespace

const Figures& figures_of(const Report& report, const ProcedureName& procedure) {
    const auto row = std::ranges::find_if(report.procedures, [&](const ProcedureRow& candidate) {
        return candidate.role == report.role && candidate.name == procedure;
    });
    return row != report.procedures.end() ? row->figures : report.totals;
}

const Figures& figures_of(const Report& report, const std::string& client) {
    const auto row = std::ranges::find(report.peers, client, &PeerRow::address);
    return row != report.peers.end() ? row->figures : report.totals;
}

std::optional<Severity> least_notable_severity(const Report& report, Cause cause, Rows rows) {
    for (const Threshold& threshold : thresholds) {
        if (threshold.only_for.value_or(cause) != cause) continue;
        if ((threshold.is_for_each_group ? is_reached_by_a_group : is_reached_by_all)(report, rows,
                                                                                      threshold))
            return threshold.severity;
    }
    const bool has_stuck =
        std::ranges::any_of(rows, [](const DelayRow* row) { return !row->stuck.worst.empty(); });
    return has_stuck ? std::optional(Severity::severe) : std::nullopt;
}

Traffic traffic_of(const Figures& figures) {
    return {figures.calls, figures.request_bytes + figures.reply_bytes};
}

Traffic unfiltered_traffic(const Report& report, const ProcedureName& procedure) {
    Traffic traffic = traffic_of(figures_of(report, procedure));
    const auto excluded = report.excluded_by_procedure.find(procedure);
    return excluded == report.excluded_by_procedure.end() ? traffic : traffic += excluded->second;
}

Traffic unfiltered_traffic(const Report& report, const std::string& client) {
    Traffic traffic = traffic_of(figures_of(report, client));
    const auto excluded = report.excluded_by_peer.find(client);
    return excluded == report.excluded_by_peer.end() ? traffic : traffic += excluded->second;
}

bool is_heavy_loss(std::uint64_t lost_packets, const Traffic& traffic) {
    constexpr std::uint64_t bytes_per_packet = 1448;
    const std::uint64_t packets = traffic.calls + traffic.bytes / bytes_per_packet;
    return lost_packets >= fewest_lost_packets &&
           lost_packets >= packets / 100 + (packets % 100 != 0 ? 1 : 0);
}

}  // namespace rpcscope::report::findings

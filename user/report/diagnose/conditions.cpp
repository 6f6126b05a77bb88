#include "report/diagnose/conditions.h"

#include <fmt/core.h>

#include "base/units.h"
#include "report/diagnose/advice.h"
#include "report/diagnose/phrases.h"
#include "report/diagnose/thresholds.h"
#include "report/diagnose/victims.h"

namespace rpcscope::report::findings {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_storms = 4;

// A client that backs off for seconds makes few calls, but then nearly all of them fail.
bool keeps_failing(const Report& report, const TroubleRow& row) {
    const std::uint64_t alike = std::min(unfiltered_traffic(report, row.client).calls,
                                         unfiltered_traffic(report, row.example.name).calls);
    // To be told to try again is ordinary once, even for many calls at the same moment.
    const bool passes =
        row.trouble == protocol::Trouble::try_later || row.trouble == protocol::Trouble::volume_busy;
    if (passes && row.span < 500ms && row.calls < 100) return false;
    return (row.calls >= 10 && row.calls * 20 >= alike) ||
           (row.calls >= 3 && row.calls * 2 >= alike && row.span >= 1s);
}

const VolumeOperation* operation_holding(const Report& report, const TroubleRow& row) {
    if (row.trouble != protocol::Trouble::volume_busy && row.trouble != protocol::Trouble::volume_absent)
        return nullptr;
    const auto& operations = report.conditions.volume_operations;
    const auto found = std::ranges::find_if(operations, [&](const VolumeOperation& operation) {
        return (!operation.volume || !row.volume || operation.volume == row.volume) &&
               4 * operation.time >= row.span;
    });
    return found == operations.end() ? nullptr : &*found;
}

std::string clients_text(const std::vector<std::string>& clients) {
    return clients.size() <= 2 ? list_text(clients) : clients.front() + " and other clients";
}

bool is_same_storm(const TroubleRow& left, const TroubleRow& right) {
    return left.status == right.status && left.volume == right.volume && left.export_id == right.export_id;
}

std::string scope_of(const Report& report, const TroubleRow& row) {
    if (row.volume) return " for volume " + volume_text(*row.volume, report.names);
    return row.export_id ? fmt::format(" on export {}", *row.export_id) : "";
}

Finding storm_of(const Report& report, const TroubleRow& lead) {
    Finding finding{.id = "error_storm", .advice = advice_on(lead.trouble)};
    std::vector<std::string> actions;
    for (const TroubleRow& row : report.conditions.troubles) {
        if (!is_same_storm(row, lead)) continue;
        finding.calls += row.calls;
        finding.time += row.span;
        add_name(finding.peers, row.client);
        add_name(actions, noun_of(row.example.name));
        add_example(finding, row.example);
    }
    finding.summary = fmt::format(
        "{} {} {} got {}{} in {}",
        counted(finding.calls, "call", actions.size() == 1 ? plural_of(actions.front()) : "calls"),
        report.role == correlate::Role::client ? "to" : "from", clients_text(finding.peers), lead.status,
        scope_of(report, lead), duration_text(lead.span));
    finding.chain = {{"status", lead.status, finding.time}};
    if (const VolumeOperation* operation = operation_holding(report, lead)) {
        finding.summary += fmt::format(", while the volserver spent {} in {} from {}{}",
                                       duration_text(operation->time), noun_of(operation->call.name),
                                       operation->call.peer, operation->volume ? " on that volume" : "");
        finding.chain.push_back({"volume_operation", noun_of(operation->call.name), operation->time});
        finding.time += operation->time;
        add_example(finding, operation->call);
    }
    return finding;
}

// Some clients always claim the highest slot, or take slots in turn, so calls must be seen to overlap too.
bool is_full(const SessionRow& session) {
    constexpr std::uint64_t fewest_calls = 100;
    return session.slots >= 2 &&
           session.calls >= std::max<std::uint64_t>(fewest_calls, 4ULL * session.slots) &&
           session.calls_when_full * 5 >= session.calls * 4 &&
           session.overlapping_calls * 5 >= session.calls &&
           session.calls_in_highest_slot * 2 >= session.calls / session.slots;
}

}  // namespace

std::vector<Finding> error_storms(const Report& report) {
    std::vector<Finding> storms;
    std::vector<const TroubleRow*> told;
    for (const TroubleRow& row : report.conditions.troubles) {
        if (storms.size() == most_storms) break;
        const auto covers_it = [&](const TroubleRow* earlier) { return is_same_storm(row, *earlier); };
        if (!keeps_failing(report, row) || std::ranges::any_of(told, covers_it)) continue;
        told.push_back(&row);
        storms.push_back(storm_of(report, row));
    }
    return storms;
}

std::vector<Finding> exhausted_sessions(const Report& report) {
    const auto& sessions = report.sessions;
    const auto lead = std::ranges::find_if(sessions, is_full);
    if (lead == sessions.end()) return {};
    Finding finding{.id = "slots_exhausted", .advice = advice_on_slots(report)};
    for (const SessionRow& session : sessions) {
        if (!is_full(session)) continue;
        finding.calls += session.calls;
        finding.time += session.span;
        add_name(finding.peers, session.client);
    }
    finding.summary = fmt::format(
        "{} kept all {} slots of an NFSv4.1 session busy for {}, so that further calls queued in the client",
        clients_text(finding.peers), lead->slots, duration_text(lead->span));
    finding.chain = {{"session", lead->client, finding.time}};
    return {finding};
}

std::vector<Finding> dropped_connections(const Report& report) {
    constexpr std::uint64_t fewest = 5;
    const DroppedConnections& dropped = report.conditions.dropped;
    if (dropped.closed + dropped.overflowed < fewest) return {};
    const std::string sentence =
        dropped.closed >= dropped.overflowed
            ? fmt::format("The server closed {} from {} to port {} without reading their calls",
                          counted(dropped.closed, "connection"), clients_text(dropped.peers), dropped.port)
            : fmt::format("The queue of connections to accept on port {} overflowed {}", dropped.port,
                          counted(dropped.overflowed, "time"));
    return {{.id = "connections_dropped",
             .summary = sentence,
             .peers = dropped.peers,
             .advice = advice_on_dropped_connections(report),
             .chain = {{"connection", std::to_string(dropped.port)}}}};
}

}  // namespace rpcscope::report::findings

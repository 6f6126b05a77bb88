#include "report/call_filter.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "protocol/names.h"

namespace rpcscope {
namespace {

constexpr std::size_t max_verdicts = 4096;

bool has_any_name(const Procedure& procedure, const std::vector<std::string>& names) {
    const std::string own_name = procedure_name(procedure);
    const std::optional<std::string> operation = operation_name(procedure);
    return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
        return absl::EqualsIgnoreCase(name, own_name) ||
               (operation && absl::EqualsIgnoreCase(name, *operation));
    });
}

}  // namespace

bool CallFilter::matches(const CallRef& call) {
    return matches_peer(call.flow.peer.address) && matches_procedure(call.procedure);
}

bool CallFilter::matches(const Incident& incident) {
    return matches_peer(incident.flow.peer.address) &&
           (!incident.procedure || matches_procedure(*incident.procedure));
}

bool CallFilter::is_slow_enough(const Call& call) const {
    return !filters_.slower_than || call.total() > *filters_.slower_than;
}

bool CallFilter::matches_peer(const Address& peer) const {
    return filters_.peers.empty() ||
           std::any_of(filters_.peers.begin(), filters_.peers.end(),
                       [&](const Network& network) { return network.contains(peer); });
}

bool CallFilter::matches_procedure(const Procedure& procedure) {
    if (filters_.procedures.empty()) return true;
    if (verdicts_.size() == max_verdicts) verdicts_.clear();
    const auto [verdict, is_new] = verdicts_.try_emplace(procedure);
    if (is_new) verdict->second = has_any_name(procedure, filters_.procedures);
    return verdict->second;
}

}  // namespace rpcscope

#include "report/call_filter.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "protocol/names.h"

namespace rpcscope::report {
namespace {

bool has_any_name(const Procedure& procedure, const std::vector<std::string>& names) {
    const std::string own_name = protocol::procedure_name(procedure);
    const std::optional<std::string> operation = protocol::operation_name(procedure);
    return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
        return absl::EqualsIgnoreCase(name, own_name) ||
               (operation && absl::EqualsIgnoreCase(name, *operation));
    });
}

}  // namespace

bool CallFilter::matches(const correlate::CallRef& call) {
    return matches_peer(call.flow.peer.address) && matches_procedure(call.procedure);
}

bool CallFilter::matches(const correlate::Retransmission& retransmission) {
    return matches_peer(retransmission.flow.peer.address) &&
           (!retransmission.procedure || matches_procedure(*retransmission.procedure));
}

bool CallFilter::is_slow_enough(const correlate::Call& call) const {
    return !filters_.slower_than || call.total() > *filters_.slower_than;
}

bool CallFilter::matches_peer(const Address& peer) const {
    return filters_.peers.empty() ||
           std::any_of(filters_.peers.begin(), filters_.peers.end(),
                       [&](const Network& network) { return network.contains(peer); });
}

bool CallFilter::matches_procedure(const Procedure& procedure) {
    if (filters_.procedures.empty()) return true;
    if (const bool* known = matches_.find(procedure)) return *known;
    return matches_.insert(procedure, has_any_name(procedure, filters_.procedures));
}

}  // namespace rpcscope::report

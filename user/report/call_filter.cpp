#include "report/call_filter.h"

#include <algorithm>

#include "protocol/names.h"
#include "protocol/rx/afs_services.h"
#include "report/file_id.h"

namespace rpcscope::report {
namespace {

bool hides_procedure(const Procedure& procedure) {
    return procedure.form == Procedure::Form::encrypted ||
           procedure.operation == Procedure::encrypted_operation;
}

/// Whether a call of this service can be about a volume.
bool has_volumes(const Procedure& procedure) {
    const auto* service = protocol::afs::find_service(procedure.program, procedure.afs_server);
    return service != nullptr &&
           std::ranges::any_of(service->opcodes, [](const protocol::afs::OpcodeInfo& opcode) {
               return opcode.volume != protocol::afs::VolumeArgument::none;
           });
}

}  // namespace

CallFilter::CallFilter(Filters filters) : filters_(std::move(filters)) {
    std::ranges::copy_if(all_filters, std::back_inserter(in_use_),
                         [this](Filter filter) { return filters_.has(filter); });
    for (const std::string& text : filters_.objects) {
        if (const std::optional<ObjectChoice> choice = ObjectChoice::parse(text)) objects_.push_back(*choice);
    }
}

bool CallFilter::matches(const correlate::Call& call) {
    return std::ranges::all_of(in_use_,
                               [&](Filter filter) { return judge(call, filter) == Verdict::matches; });
}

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

void CallFilter::count_exclusion(const correlate::Call& call, Exclusions& exclusions) {
    bool might_match = true;
    for (const Filter filter : in_use_) {
        const Verdict verdict = judge(call, filter);
        if (verdict == Verdict::matches) continue;
        const bool is_hidden = verdict == Verdict::lacking && is_hidden_by_encryption(call, filter);
        might_match = might_match && is_hidden;
        ++exclusions[filter].calls;
        if (verdict == Verdict::lacking && !is_hidden && filter != Filter::procedure)
            ++exclusions[filter].lacking;
    }
    if (might_match) ++exclusions.encrypted;
}

bool CallFilter::is_hidden_by_encryption(const correlate::Call& call, Filter filter) {
    const Procedure& procedure = call.id.procedure;
    if (!call.has_privacy && !hides_procedure(procedure)) return false;
    const bool is_rx = procedure.protocol == Protocol::rx;
    switch (filter) {
        case Filter::peer:
        case Filter::uid: return false;
        case Filter::procedure: return could_match(procedure);
        case Filter::status:
        case Filter::export_id: return !is_rx;
        case Filter::volume: return is_rx && has_volumes(procedure);
        case Filter::object: return !is_rx || has_volumes(procedure);
    }
    return false;
}

bool CallFilter::could_match(const Procedure& encrypted) {
    if (const bool* known = encrypted_procedures_.find(encrypted)) return *known;
    const auto is_matching_sibling = [&](const Procedure& procedure) {
        return procedure.protocol == encrypted.protocol && procedure.program == encrypted.program &&
               procedure.version == encrypted.version && procedure.afs_server == encrypted.afs_server &&
               matches_procedure(procedure);
    };
    return encrypted_procedures_.insert(
        encrypted, std::ranges::any_of(protocol::known_procedures(), is_matching_sibling));
}

CallFilter::Verdict CallFilter::judge(const correlate::Call& call, Filter filter) {
    const auto verdict = [](bool is_match, bool is_known) {
        if (is_match) return Verdict::matches;
        return is_known ? Verdict::differs : Verdict::lacking;
    };
    const auto among = [&](const std::vector<std::uint32_t>& ids, std::optional<std::uint32_t> id) {
        return verdict(id && std::ranges::count(ids, *id) != 0, id.has_value());
    };
    const auto is_chosen = [&](const ObjectChoice& choice) { return choice.matches(call); };
    switch (filter) {
        case Filter::peer: return verdict(matches_peer(call.id.flow.peer.address), true);
        case Filter::procedure:
            return verdict(matches_procedure(call.id.procedure), !hides_procedure(call.id.procedure));
        case Filter::status:
            return verdict(matches_status(call.status), call.status.table > Status::Table::unknown);
        case Filter::uid: return among(filters_.uids, call.uid);
        case Filter::export_id: return among(filters_.exports, export_of(call));
        case Filter::volume: return among(filters_.volume_ids, volume_of(call));
        case Filter::object:
            return verdict(std::ranges::any_of(objects_, is_chosen), call.object.has_value());
    }
    return Verdict::differs;
}

bool CallFilter::matches_peer(const Address& peer) const {
    return filters_.peers.empty() ||
           std::any_of(filters_.peers.begin(), filters_.peers.end(),
                       [&](const Network& network) { return network.contains(peer); });
}

bool CallFilter::matches_procedure(const Procedure& procedure) {
    if (filters_.procedures.empty()) return true;
    if (const bool* known = procedures_.find(procedure)) return *known;
    const auto names_it = [&](const std::string& text) { return names_procedure(text, procedure); };
    return procedures_.insert(procedure, std::ranges::any_of(filters_.procedures, names_it));
}

bool CallFilter::matches_status(const Status& status) {
    if (const bool* known = statuses_.find(status)) return *known;
    const auto names_it = [&](const std::string& text) { return names_status(text, status); };
    return statuses_.insert(status, std::ranges::any_of(filters_.statuses, names_it));
}

}  // namespace rpcscope::report

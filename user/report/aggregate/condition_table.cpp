#include "report/aggregate/condition_table.h"

#include <utility>

#include "base/rows.h"
#include "protocol/names.h"
#include "protocol/rx/afs_services.h"
#include "report/diagnose/victims.h"

namespace rpcscope::report {
namespace {

/// The others name their volume themselves, and keep it from nobody.
bool works_in_transaction(const Procedure& procedure) {
    using enum protocol::afs::VolumeArgument;
    const auto* opcode =
        protocol::afs::find_opcode(procedure.program, procedure.afs_server, procedure.number);
    return opcode != nullptr && (opcode->volume == transaction || opcode->volume == ended_transaction);
}

std::optional<std::uint32_t> unless_zero(std::uint32_t volume) {
    return volume != 0 ? std::optional(volume) : std::nullopt;
}

/// The other troubles are the whole server's or a client's, and would only be split by export.
std::optional<std::uint32_t> export_at_fault(const correlate::Call& call) {
    using enum protocol::Trouble;
    const protocol::Trouble trouble = protocol::trouble_of(call.status);
    return trouble == no_space || trouble == server_fault || trouble == stale_handle ? export_of(call)
                                                                                     : std::nullopt;
}

}  // namespace

void ConditionTable::add(const correlate::Call& call) {
    const bool is_rx = call.id.procedure.protocol == Protocol::rx;
    add_volume_operation(call);
    if (protocol::trouble_of(call.status) == protocol::Trouble::none) return;
    troubles_[{call.status, call.id.flow.peer.address, is_rx ? call.object : export_at_fault(call),
               call.id.procedure}]
        .absorb({1,
                 call.rx && call.rx->abort_throttled ? 1U : 0U,
                 {call.start, call.start + call.total()},
                 call.id});
}

void ConditionTable::add_volume_operation(const correlate::Call& call) {
    const Procedure& procedure = call.id.procedure;
    if (procedure.protocol != Protocol::rx || procedure.program != protocol::afs::volume_service) return;
    if (call.object && !works_in_transaction(procedure)) {
        transactions_.insert(call.id.flow.peer, *call.object);
        return;
    }
    const std::uint32_t* latest = transactions_.find(call.id.flow.peer);
    operations_[call.object.value_or(latest != nullptr ? *latest : 0)].absorb({call.id, call.total()});
}

void ConditionTable::add(const CpuThrottled& throttled) {
    if (throttled.group) quotas_[*throttled.group].absorb({throttled});
}

void ConditionTable::add(const ConnectionsDropped& dropped) {
    const bool was_closed = dropped.kind == ConnectionsDropped::Kind::closed;
    (was_closed ? dropped_.closed : dropped_.overflowed) += dropped.count;
    dropped_.port = dropped.flow.local.port;
    if (was_closed) findings::add_name(dropped_.peers, to_string(dropped.flow.peer.address));
}

void ConditionTable::Troubles::absorb(const Troubles& other) {
    if (calls == 0) example = other.example;
    calls += other.calls;
    throttled += other.throttled;
    span.absorb(other.span);
}

void ConditionTable::Quota::absorb(const Quota& other) {
    const Duration earlier = std::exchange(total, other.total).throttled;
    total.throttled += earlier;
}

void ConditionTable::merge(const ConditionTable& other) {
    troubles_.merge(other.troubles_, &Troubles::absorb);
    operations_.merge(other.operations_, &Operation::absorb);
    quotas_.merge(other.quotas_, &Quota::absorb);
    dropped_.closed += other.dropped_.closed;
    dropped_.overflowed += other.dropped_.overflowed;
    if (dropped_.port == 0) dropped_.port = other.dropped_.port;
    for (const std::string& peer : other.dropped_.peers) findings::add_name(dropped_.peers, peer);
}

Conditions ConditionTable::conditions(Describer& describer) const {
    Conditions all{.dropped = dropped_};
    for (const auto& [key, row, cost] : troubles_.entries()) {
        const auto& [status, client, place, procedure] = key;
        const bool is_rx = procedure.protocol == Protocol::rx;
        all.troubles.push_back({protocol::status_name(status).value_or(""), protocol::trouble_of(status),
                                to_string(client), is_rx ? place : std::nullopt,
                                describer.describe_link(row.example), row.calls, row.throttled,
                                row.span.last - row.span.first, is_rx ? std::nullopt : place});
    }
    sort_costliest_first(all.troubles, [](const TroubleRow& row) { return row.calls; });
    for (const auto& [volume, row, cost] : operations_.entries())
        all.volume_operations.push_back({unless_zero(volume), describer.describe_link(row.call), row.time});
    sort_costliest_first(all.volume_operations, [](const VolumeOperation& row) { return row.time; });
    for (const auto& entry : quotas_.entries()) {
        if (!all.quota || all.quota->throttled < entry.row.total.throttled) all.quota = entry.row.total;
    }
    return all;
}

}  // namespace rpcscope::report

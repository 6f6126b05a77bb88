#include "serve/call_counter.h"

#include <algorithm>
#include <string_view>

#include "protocol/names.h"
#include "protocol/programs.h"
#include "report/figures.h"

namespace rpcscope {
namespace {

/// A number with no known name is its own name.
std::string unless_number(std::string name) {
    return name.find_first_not_of("-0123456789") == std::string::npos ? other_name : std::move(name);
}

bool has_known_version(Procedure procedure) {
    // The back channel is recognised by its contents, whatever numbers the client picked.
    if (procedure.form == Procedure::Form::nfs_callback)
        return procedure.version == 1 || procedure.version == 4;
    procedure.number = 0;
    return oncrpc::find_procedure(procedure).program != nullptr;
}

ProcedureLabels labels_of(Role role, const Procedure& procedure) {
    ProcedureLabels labels{.role = role, .program = unless_number(program_name(procedure))};
    if (procedure.protocol == Protocol::oncrpc)
        labels.version = has_known_version(procedure) ? std::to_string(procedure.version) : other_name;
    labels.procedure = labels.program == other_name ? other_name : unless_number(procedure_name(procedure));
    if (const auto operation = operation_name(procedure); operation && labels.procedure != other_name)
        labels.operation = unless_number(*operation);
    return labels;
}

/// A bare address would differ after each restart. One within a file, as in "libc.so.6+0x85f10", does not.
std::string_view label_of(const Lock& lock) {
    if (!lock.name || lock.name->empty() || lock.name->starts_with("0x")) return other_name;
    return std::string_view(*lock.name).substr(0, CallCounter::longest_lock_name);
}

template <typename Counts>
void add_traffic(Counts& counts, const Call& call, bool failed) {
    counts.failed += failed ? 1 : 0;
    counts.request_bytes += call.request_bytes;
    counts.reply_bytes += call.reply_bytes;
}

void add_times(ProcedureCounts& counts, const Call& call) {
    for (std::size_t index = 0; index < all_phases.size(); ++index)
        counts.phases[index] += call.phases[all_phases[index]];
    if (call.outcome == Outcome::unanswered) return;
    const Duration total = call.total();
    ++counts.buckets[std::ranges::lower_bound(duration_bounds, total) - duration_bounds.begin()];
    counts.duration += total;
}

}  // namespace

CallCounter::CallCounter(std::size_t most_peers) : most_peers_(most_peers) {
    if (most_peers != 0) counters_.other_peers.emplace();
}

void CallCounter::on_call(const Call& call) {
    Row& row = row_of(call.id);
    ProcedureCounts& counts = row.second;
    PeerCounts* peer =
        most_peers_ != 0 && call.id.role == Role::server ? &counts_of_peer(call, row) : nullptr;
    counts.resends += resends_of(call);
    if (peer != nullptr) peer->resends += resends_of(call);
    if (call.rx) {
        counters_.rx_resends_sent += call.rx->resends_sent;
        counters_.rx_resends_received += call.rx->resends_received;
    }
    const auto* outcome = std::ranges::find(final_outcomes, call.outcome);
    if (outcome == final_outcomes.end()) return;

    const bool failed = is_error(call.status);
    ++counts.calls[outcome - final_outcomes.begin()];
    add_traffic(counts, call, failed);
    add_times(counts, call);
    if (failed) ++errors_of(row, call.status);
    for (const Wait& wait : call.waits) {
        if (wait.lock) counts_of(*wait.lock).call_wait += wait.duration;
    }
    if (peer == nullptr) return;
    ++peer->calls;
    add_traffic(*peer, call, failed);
    peer->time += call.total();
}

void CallCounter::on_lock_wait(const LockWait& wait) {
    if (!wait.wait.lock) return;
    LockCounts& counts = counts_of(*wait.wait.lock);
    counts.waits += wait.wait.count;
    counts.wait += wait.wait.duration;
}

void CallCounter::on_incident(const Incident& incident) {
    switch (incident.kind) {
        case Incident::Kind::duplicate_reply: ++counters_.duplicate_replies; break;
        case Incident::Kind::tcp_retransmit: ++counters_.tcp_retransmits; break;
        case Incident::Kind::rx_resend_sent: ++counters_.rx_resends_sent; break;
        case Incident::Kind::rx_resend_received: ++counters_.rx_resends_received; break;
    }
}

CallCounter::Row& CallCounter::row_of(const CallRef& call) {
    Row*& row = rows_.touch({call.role, call.procedure});
    if (row == nullptr) row = &*counters_.procedures.try_emplace(labels_of(call.role, call.procedure)).first;
    return *row;
}

std::uint64_t& CallCounter::errors_of(const Row& row, const Status& status) {
    std::uint64_t*& count = errors_.touch({&row, status});
    if (count == nullptr) {
        const ProcedureLabels& labels = row.first;
        count =
            &counters_.errors[{labels.role, labels.program, unless_number(status_name(status).value_or(""))}];
    }
    return *count;
}

LockCounts& CallCounter::counts_of(const Lock& lock) {
    Counters::LocksByName& locks = counters_.locks[lock.kind];
    const std::string_view name = label_of(lock);
    if (const auto known = locks.find(name); known != locks.end()) return known->second;
    if (name == other_name || named_locks_ == most_locks) return locks[other_name];
    ++named_locks_;
    return locks[std::string(name)];
}

// A row is for good, so it takes a real call that succeeded: a scan or a flood of nonsense earns none.
PeerCounts& CallCounter::counts_of_peer(const Call& call, const Row& row) {
    const Address& address = call.id.flow.peer.address;
    if (const auto known = counters_.peers.find(address); known != counters_.peers.end())
        return known->second;
    const std::string& procedure = row.first.procedure;
    const bool earns_row = counters_.peers.size() < most_peers_ && call.outcome == Outcome::answered &&
                           !is_error(call.status) && procedure != other_name && procedure != "NULL";
    return earns_row ? counters_.peers[address] : *counters_.other_peers;
}

}  // namespace rpcscope

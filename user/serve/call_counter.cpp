#include "serve/call_counter.h"

#include <algorithm>
#include <string_view>

#include "protocol/names.h"
#include "report/figures.h"

namespace rpcscope::serve {
namespace {

/// A bare address would differ after each restart. One within a file, as in "libc.so.6+0x85f10", does not.
std::string_view label_of(const correlate::Lock& lock) {
    if (!lock.name || lock.name->empty() || lock.name->starts_with("0x")) return report::other_name;
    return std::string_view(*lock.name).substr(0, CallCounter::longest_lock_name);
}

void add_period(const report::Aggregate& period, Counters& counters) {
    counters.resends += period.resends();
    for (const auto& [role, procedure, totals] : period.procedures().entries()) {
        ProcedureCounts& counts = counters.procedures[{role, procedure.family}];
        const report::Figures& figures = totals.tally.counts();
        counts.answered += figures.answered;
        counts.aborted += figures.aborted;
        counts.unanswered += figures.unanswered;
        counts.failed += figures.errors;
        counts.resends += figures.resends;
        counts.request_bytes += figures.request_bytes;
        counts.reply_bytes += figures.reply_bytes;
        counts.duration += figures.latency.sum();
        std::ranges::transform(counts.buckets, totals.by_bound, counts.buckets.begin(), std::plus());
        for (std::size_t index = 0; index < correlate::all_phases.size(); ++index)
            counts.phases[index] += figures.phases[correlate::all_phases[index]];
    }
}

}  // namespace

CallCounter::CallCounter(std::size_t most_peers) : most_peers_(most_peers) {
    if (most_peers != 0) counters_.other_peers.emplace();
}

void CallCounter::on_call(const correlate::Call& call) {
    period_.on_call(call);
    PeerCounts* peer =
        most_peers_ != 0 && call.id.role == correlate::Role::server ? &counts_of_peer(call) : nullptr;
    if (peer != nullptr) peer->resends += report::resends_of(call);
    if (call.outcome == correlate::Outcome::replayed) return;

    const bool failed = protocol::is_error(call.status);
    if (failed) ++errors_of(call);
    for (const correlate::Wait& wait : call.waits) {
        if (wait.lock) counts_of(*wait.lock).call_wait += wait.duration;
    }
    if (peer == nullptr) return;
    ++peer->calls;
    peer->failed += failed ? 1 : 0;
    peer->request_bytes += call.request_bytes;
    peer->reply_bytes += call.reply_bytes;
    peer->time += call.total();
}

void CallCounter::on_lock_wait(const correlate::LockWait& wait) {
    period_.on_lock_wait(wait);
    if (!wait.wait.lock) return;
    LockCounts& counts = counts_of(*wait.wait.lock);
    counts.waits += wait.wait.count;
    counts.wait += wait.wait.duration;
}

Counters CallCounter::counters() const {
    Counters all = counters_;
    add_period(period_, all);
    return all;
}

report::Period CallCounter::end_period(const correlate::TraceFacts& now) {
    add_period(period_, counters_);
    return std::exchange(period_, period_.next(now));
}

std::uint64_t& CallCounter::errors_of(const correlate::Call& call) {
    const correlate::CallRef& id = call.id;
    std::uint64_t*& count = errors_.touch({id.role, id.procedure, call.status});
    if (count == nullptr)
        count = &counters_.errors[{id.role, report::family_of(id.procedure).program,
                                   report::unless_number(protocol::status_name(call.status).value_or(""))}];
    return *count;
}

LockCounts& CallCounter::counts_of(const correlate::Lock& lock) {
    Counters::LocksByName& locks = counters_.locks[lock.kind];
    const std::string_view name = label_of(lock);
    if (const auto known = locks.find(name); known != locks.end()) return known->second;
    if (name == report::other_name || named_locks_ == most_locks) return locks[report::other_name];
    ++named_locks_;
    return locks[std::string(name)];
}

// No row is ever removed, so only a real call that succeeded opens one. A scan could otherwise take them all.
PeerCounts& CallCounter::counts_of_peer(const correlate::Call& call) {
    const Address& address = call.id.flow.peer.address;
    if (const auto known = counters_.peers.find(address); known != counters_.peers.end())
        return known->second;
    if (counters_.peers.size() == most_peers_ || call.outcome != correlate::Outcome::answered ||
        protocol::is_error(call.status))
        return *counters_.other_peers;
    const std::string procedure = report::family_of(call.id.procedure).procedure;
    return procedure != report::other_name && procedure != "NULL" ? counters_.peers[address]
                                                                  : *counters_.other_peers;
}

}  // namespace rpcscope::serve

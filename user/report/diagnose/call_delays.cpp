#include "report/diagnose/call_delays.h"

namespace rpcscope::report {
namespace {

/// For the phases in which a thread is kept by something outside the process.
std::optional<Cause> cause_of(correlate::Phase phase) {
    switch (phase) {
        case correlate::Phase::io: return Cause::storage;
        case correlate::Phase::downstream: return Cause::downstream;
        case correlate::Phase::run_queue: return Cause::processor;
        default: return std::nullopt;
    }
}

/// These are silences, which no amount of data explains.
bool is_remote(Cause cause) {
    return cause == Cause::peer || cause == Cause::downstream || cause == Cause::loss ||
           cause == Cause::throttle;
}

}  // namespace

CallDelays::CallDelays(const correlate::Call& call) : call_(call) {
    for (const correlate::Phase phase : correlate::all_phases) {
        if (const auto cause = cause_of(phase)) share_of(*cause).lost = call.phases[phase];
    }
    share_of(Cause::unread).lost = call.phases[correlate::Phase::socket_queue] - call.reader_runnable;
    share_of(Cause::processor).lost += call.reader_runnable;
    share_of(Cause::no_worker).lost = call.phases[correlate::Phase::worker_queue];
    share_of(Cause::lock).lost = call.phases[correlate::Phase::lock];
    share_of(Cause::peer).lost = call.held_by_peer;
    share_of(Cause::loss).lost = call.phases[correlate::Phase::retransmit];
    if (call.rx && call.rx->abort_throttled)
        share_of(Cause::throttle).lost = call.phases[correlate::Phase::wait];

    for (const correlate::Wait& wait : call.waits) {
        if (wait.lock) {
            add_lock_wait(wait);
        } else if (const auto cause = cause_of(wait.phase)) {
            share_of(*cause).note(wait);
        }
    }
}

void CallDelays::add_lock_wait(const correlate::Wait& wait) {
    share_of(Cause::lock).note(wait);
    if (wait.phase == correlate::Phase::socket_queue) {
        share_of(Cause::unread).lost -= wait.duration;
        share_of(Cause::lock).lost += wait.duration;
    }
    const correlate::Holder* holder = last_holder(wait);
    if (const auto cause = holder != nullptr ? cause_of(holder->doing) : std::nullopt) {
        share_of(*cause).lost += wait.duration;
        share_of(*cause).note(wait);
    }
}

std::optional<Severity> CallDelays::severity(Cause cause) const {
    const auto& [lost, longest] = share_of(cause);
    if (lost < call_.total() / 100 * min_percent_of_call) return std::nullopt;

    const bool is_one_lock_wait = longest != nullptr && longest->lock && longest->count == 1;
    const Duration unexplained = is_one_lock_wait ? longest->duration : Duration{};
    if ((is_remote(cause) ? lost : unexplained) >= least_delays.back()) return Severity::severe;

    Duration allowance = transfer_allowance(call_.request_bytes + call_.reply_bytes);
    // A transfer that shares a processor waits about as long as it works. Its size explains no more.
    if (cause == Cause::processor)
        allowance = std::min(allowance, 2 * std::max(call_.total() - lost, Duration{}));
    const Duration excess = lost - allowance;
    std::optional<Severity> severity;
    for (std::size_t index = 0; index < least_delays.size(); ++index) {
        if (excess >= least_delays.at(index)) severity = static_cast<Severity>(index);
    }
    return severity;
}

std::optional<Address> CallDelays::remote_culprit(Cause cause) const {
    if (!is_remote(cause)) return std::nullopt;
    const correlate::Wait* wait = longest_wait(cause);
    if (const correlate::Holder* holder = wait != nullptr ? last_holder(*wait) : nullptr)
        wait = holder->blocked_in.get();
    if (wait != nullptr && wait->awaited) return wait->awaited->flow.peer.address;
    // What a served call waits for downstream is not its own client.
    if (cause == Cause::downstream && call_.id.role == correlate::Role::server) return std::nullopt;
    return call_.id.flow.peer.address;
}

}  // namespace rpcscope::report

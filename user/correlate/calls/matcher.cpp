#include "correlate/calls/matcher.h"

#include <algorithm>

#include "base/rows.h"

namespace rpcscope::correlate {

void Matcher::open(OpenCall& call, const CallRef& id, const Transfer& first, bool confirmed) {
    ++call_count_;
    call.call.id = id;
    call.call.id.serial = results_.next_serial();
    call.call.start = call.ready_at = start_of(first);
    call.clock = CallClock(call.call.start);
    call.confirmed = confirmed;
}

void Matcher::begin_served(OpenCall& call, const Transfer& first, const Thread& reader) const {
    call.call.arrival_seen = first.first_arrived.has_value();
    call.clock.wait_for_read(threads_.accountant(), reader, first);
}

void Matcher::begin_own(OpenCall& call, const ThreadHandle& caller, Time time) const {
    call.worker = caller;
    call.awaited_as = caller->await(call.call.id);
    call.call.parent = threads_.accountant().work_of(*caller, time);
}

void Matcher::close(OpenCall& call) {
    --call_count_;
    call.stage = OpenCall::Stage::ended;
    if (call.awaited_as) std::erase(call.worker->awaited, call.awaited_as);
}

void Matcher::advance_to(Time now) {
    if (now < next_expiry_) return;
    next_expiry_ = now + std::chrono::seconds(5);
    for (const OpenCallHandle& call : all_calls()) {
        if (now - call->last_activity >= longest_silence) cut_short(*call, Cut::silence, now);
    }
    forget_stale(now);
}

void Matcher::end_calls_of(std::uint32_t pid, Time now) {
    for (const OpenCallHandle& call : all_calls()) {
        if (call->call.id.pid == pid) cut_short(*call, Cut::process_exited, now);
    }
}

void Matcher::finish(Time end) {
    for (const OpenCallHandle& call : all_calls()) cut_short(*call, Cut::trace_ended, end);
}

std::vector<OpenCallHandle> Matcher::calls_in_flight(Time now) const {
    std::vector<OpenCallHandle> calls = all_calls();
    std::erase_if(calls, [&](const OpenCallHandle& call) { return !is_in_flight(*call, now); });
    std::ranges::stable_sort(calls, {}, [](const OpenCallHandle& call) { return call->call.start; });
    return calls;
}

void Matcher::add_to_snapshot(const Accountant& accountant, std::size_t most, Snapshot& snapshot) const {
    const std::vector<OpenCallHandle> calls = calls_in_flight(snapshot.now);
    snapshot.open_calls_total += calls.size();
    for (const OpenCallHandle& call : first(calls, most))
        snapshot.open_calls.push_back(record_so_far(accountant, *call, snapshot.now));
}

}  // namespace rpcscope::correlate

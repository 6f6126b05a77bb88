#pragma once

#include "correlate/calls/open_call.h"

// The hand-off model: a listener reads each call, and its worker is known only when it replies. The worker
// took the call up when it last left idleness or finished a reply. docs/phases.md states the rules.
namespace rpcscope::correlate::hand_off {

/// Takes the call through its queue, and returns when the worker took it up.
inline Time leave_queue(const Accountant& accountant, OpenCall& call, const Thread& worker, Time until) {
    const Time from =
        std::max({accountant.last_idle_end(worker, until), worker.last_reply_end, call.ready_at});
    call.clock.advance(Phase::receive, std::min(call.ready_at, until));
    blockers::explain_queue(
        accountant, {call.call.id.pid, Phase::worker_queue, {call.clock.now(), std::min(from, until)}}, true,
        call.clock.account.blockers);
    call.clock.advance(Phase::worker_queue, std::min(from, until));
    return from;
}

/// The worker was on the call between the two times, which settles what its waits in them were for.
inline void charge_worker(ThreadTracker& threads, OpenCall& call, Thread& worker, Time from, Time until) {
    worker.vote_on_pauses(from, until, false);
    worker.serve(&call.call.id, from);
    call.clock.charge_and_report(threads, worker, until);
    worker.serve(nullptr, until);
}

/// `worker` has turned out to be the call's. Charges the queue, and then its time up to `until`.
inline void charge(ThreadTracker& threads, OpenCall& call, Thread& worker, Time until) {
    const Time from = leave_queue(threads.accountant(), call, worker, until);
    charge_worker(threads, call, worker, from, until);
}

}  // namespace rpcscope::correlate::hand_off

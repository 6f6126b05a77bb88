#include "correlate/rx/rx_workers.h"

#include "correlate/calls/hand_off_model.h"

namespace rpcscope::correlate {
namespace {

using namespace std::chrono_literals;

// The fileserver delays by 3 s; anything else that sends an abort for a worker does so at once.
constexpr Duration shortest_throttle = 500ms;

// Only a thread that still has packets to queue waits for the window.
Time last_sign_of_sending(const Thread& worker, Time until) {
    const auto wait = std::find_if(worker.pauses.rbegin(), worker.pauses.rend(), [&](const Pause& pause) {
        return pause.begin < until && pause.woken_by == WakeCause::acknowledgement && !pause.place->is_idle();
    });
    return std::max(worker.last_reply_end,
                    wait == worker.pauses.rend() ? Time{} : std::min(wait->end, until));
}

}  // namespace

void RxWorkers::note_wake(const FutexWake& wake) {
    const auto ready = ready_.find(wake.tid);
    const ThreadHandle woken = threads_.table().find(wake.woken_tid);
    if (ready == ready_.end() || !woken) return;
    const Pause* pause = woken->open_pause();
    if (pause == nullptr || pause->woken_by != WakeCause::new_call || pause->place->is_work()) return;
    if (const RxCallHandle call = ready->second.lock()) {
        call->woken_worker = woken;
        call->woken_at = wake.time;
    }
    ready_.erase(ready);
}

void RxWorkers::forget_thread(std::uint32_t tid) {
    ready_.erase(tid);
    replying_.erase(tid);
    own_calls_.erase(tid);
}

void RxWorkers::note_own_call(const RxCallHandle& call) {
    auto& calls = own_calls_[call->worker->ref.tid];
    std::erase_if(calls, [](const auto& earlier) { return earlier.expired(); });
    calls.push_back(call);
}

void RxWorkers::begin_reply(const RxCallHandle& call, const ThreadHandle& sender, Time time) {
    if (!threads_.are_visible()) {
        call->clock.advance(Phase::receive, std::min(call->request_whole_at.value_or(time), time));
        call->clock.advance(Phase::unattributed, time);
        call->reply_begun = true;
        return;
    }
    std::weak_ptr<RxCall>& replying = replying_[sender->ref.tid];
    if (const RxCallHandle previous = replying.lock()) {
        sender->last_reply_end = last_sign_of_sending(*sender, std::min(time, previous->last_data_returned));
        release(*previous, previous->last_data_returned);
    }
    replying = call;
    if (auto own_calls = own_calls_.extract(sender->ref.tid)) {
        for (const auto& entry : own_calls.mapped()) {
            if (const RxCallHandle own = entry.lock()) own->given_up_at = time;
        }
    }
    sender->last_read = WakeCause::unknown;
    threads_.table().note_reply(*sender, ThreadModel::hand_off);
    hand_off::charge(threads_, *call, *sender, time);
    call->worker = sender;
    call->woken_worker = nullptr;
    call->reply_begun = true;
    sender->awaited.clear();
    sender->trim_history(time);
}

Duration RxWorkers::note_data(RxCall& call, Thread& sender, const Transfer& transfer) {
    const Time now = transfer.last_entered;
    Duration silence =
        call.last_data_entered ? std::max(now - call.last_data_returned, Duration{}) : Duration{};
    if (!call.is_served() || !call.worker) return silence;

    Thread& worker = *call.worker;
    if (silence >= 1ms && is_still_on(call, worker, call.clock.now(), now)) {
        Account during;
        threads_.charge_and_report(worker, now - silence, now, during);
        for (const Phase phase : {Phase::cpu, Phase::run_queue, Phase::lock, Phase::io, Phase::downstream}) {
            silence -= during.phases[phase];
        }
    }
    if (&worker == &sender) {
        hand_off::charge_worker(threads_, call, worker, call.clock.now(), now);
        call.clock.send(transfer);
        worker.last_reply_end = transfer.last_returned;
        worker.last_replied_to = call.call.id;
        worker.trim_history(now);
    }
    return silence;
}

// After its last send a worker may have taken a queued call with no idle wait between, and no way to tell.
bool RxWorkers::is_still_on(const RxCall& call, const Thread& thread, Time since, Time now) const {
    if (!call.reply_begun) {
        // Past the idle wait from which it was woken.
        const std::size_t wait = thread.first_pause_after(since);
        const Time running_since =
            wait < thread.pauses.size() ? std::min(thread.pauses[wait].end, now) : since;
        return thread.last_reply_end <= since &&
               !threads_.accountant().first_idle(thread, running_since, now);
    }
    if (threads_.accountant().first_idle(thread, since, now)) return false;
    const Pause* pause = thread.open_pause();
    const bool waits_for_window = pause != nullptr && pause->kind == Pause::Kind::blocked &&
                                  threads_.rules().phase_of(*pause) == Phase::send;
    // With nothing in flight the reply is not held up by the peer, so it must be by the worker.
    return waits_for_window || (!call.outgoing.is_complete() && !call.outgoing.has_unacknowledged() &&
                                !call.outgoing.is_held_by_receiver());
}

void RxWorkers::release(RxCall& call, Time time) {
    if (!call.worker) return;
    Thread& worker = *call.worker;
    const Time idle = threads_.accountant().first_idle(worker, call.clock.now(), time).value_or(time);
    call.clock.charge_and_report(threads_, worker, std::min(idle, last_sign_of_sending(worker, idle)));
    if (worker.serving() == &call.call.id) worker.serve(nullptr, time);
    call.worker = nullptr;
}

void RxWorkers::abort(const RxCallHandle& call, const ThreadHandle& sender, Time time) {
    const bool is_listener = sender->last_read != WakeCause::unknown;
    if (!threads_.are_visible() || sender == call->woken_worker ||
        ((sender->has_replied || sender->was_woken_for_call) && !is_listener)) {
        begin_reply(call, sender, time);
        sender->last_reply_end = time;
        return;
    }
    call->clock.advance(Phase::receive, std::min(call->ready_at, time));
    if (time - call->ready_at >= shortest_throttle && !is_listener) {
        call->call.rx->abort_throttled = true;
        call->clock.advance(Phase::wait, time);
    } else {
        call->clock.advance(Phase::unattributed, time);
    }
}

Thread* RxWorkers::likely_worker(const RxCall& call, Time time) const {
    if (!call.is_served()) return nullptr;
    Thread* thread = call.reply_begun ? call.worker.get() : call.woken_worker.get();
    const Time since = call.reply_begun ? call.clock.now() : call.woken_at;
    return thread != nullptr && is_still_on(call, *thread, since, time) ? thread : nullptr;
}

OpenState RxWorkers::settle(RxCall& call, Time time) {
    Thread* worker = likely_worker(call, time);
    if (worker != nullptr && call.reply_begun) call.clock.charge_and_report(threads_, *worker, time);
    if (worker != nullptr && !call.reply_begun) hand_off::charge(threads_, call, *worker, time);
    OpenState state =
        worker != nullptr ? threads_.accountant().state_of(*worker, time) : call.state_by_packets();
    if (call.reply_begun) release(call, time);
    call.clock.advance(state.phase, time);
    return state;
}

OpenState RxWorkers::settle_copy(const Accountant& accountant, RxCall& copy, Time time) const {
    const Thread* worker = likely_worker(copy, time);
    if (worker == nullptr) return copy.state_by_packets();
    if (!copy.reply_begun) hand_off::leave_queue(accountant, copy, *worker, time);
    copy.clock.charge(accountant, *worker, time);
    return accountant.state_of(*worker, time);
}

}  // namespace rpcscope::correlate

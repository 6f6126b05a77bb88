#include "correlate/result_queue.h"

#include <algorithm>

namespace rpcscope::correlate {
namespace {

// A hand-off worker says which call it had only when it replies, and a background thread never does.
constexpr Duration usual_hold = std::chrono::seconds(2);
// A parent can go on waiting for a dead client long after another of its nested calls has ended.
constexpr Duration hold_for_parent = std::chrono::seconds(20);
// A thread that has waited long for a lock is in a call that is going badly, and may reply only much later.
constexpr Duration long_lock_wait = std::chrono::milliseconds(10);
constexpr Duration hold_after_long_wait = std::chrono::seconds(60);
constexpr std::size_t most_held = 8192;

bool is_ready(const Wait& wait) {
    return !wait.holder || wait.holder->work.is_settled();
}

bool is_ready(const Call& call) {
    return call.parent.is_settled() &&
           std::ranges::all_of(call.waits, [](const Wait& wait) { return is_ready(wait); });
}

bool is_ready(const LockWait& wait) {
    return is_ready(wait.wait);
}

bool is_ready(const CpuSample& /*sample*/) {
    return true;
}

}  // namespace

template <typename Kind>
void ResultQueue::send_when_ready(Kind& result, Work own_work, Duration timeout) {
    if (is_ready(result) && own_work.is_settled()) return deliver(result, own_work);
    std::list<Held>& held = timeout == hold_after_long_wait ? held_long_ : held_;
    if (held.size() >= most_held) {
        std::visit([&](auto& oldest) { deliver(oldest, held.front().own_work); }, held.front().result);
        held.pop_front();
    }
    held.push_back({now_ + timeout, result, std::move(own_work)});
}

void ResultQueue::stamp(Call& call) const {
    if (on_wire_) call.id.role = Role::wire;
    call.wall_start = WallTime(call.start.time_since_epoch() + wall_offset_);
}

void ResultQueue::send(Call& call) {
    stamp(call);
    if (!call.arrival_seen) ++missed[Miss::calls_without_arrival];
    send_when_ready(call, Work(), call.parent.may_have_call() ? hold_for_parent : usual_hold);
}

void ResultQueue::send(LockWait wait, Work waiter_work) {
    const bool is_long = wait.by_worker && wait.wait.duration >= long_lock_wait;
    send_when_ready(wait, std::move(waiter_work), is_long ? hold_after_long_wait : usual_hold);
}

void ResultQueue::send(CpuSample sample, Work work) {
    send_when_ready(sample, std::move(work), usual_hold);
}

void ResultQueue::deliver(LockWait& wait, const Work& own_work) {
    if (const CallRef* call = own_work.call()) wait.call = *call;
    sink_.on_lock_wait(wait);
}

void ResultQueue::deliver(CpuSample& sample, const Work& own_work) {
    if (const CallRef* call = own_work.call()) sample.call = *call;
    sink_.on_sample(sample);
}

void ResultQueue::advance_to(Time now) {
    now_ = now;
    const auto is_delivered = [&](Held& held) {
        const auto deliver_if_due = [&](auto& result) {
            const bool due = now >= held.deadline || (is_ready(result) && held.own_work.is_settled());
            if (due) deliver(result, held.own_work);
            return due;
        };
        return std::visit(deliver_if_due, held.result);
    };
    held_.remove_if(is_delivered);
    held_long_.remove_if(is_delivered);
}

}  // namespace rpcscope::correlate

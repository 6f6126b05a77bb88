#include "correlate/outbox.h"

#include <algorithm>

namespace rpcscope {
namespace {

// A hand-off worker says which call it had only when it replies, and a background thread never does.
constexpr Duration usual_patience = std::chrono::seconds(2);
// A parent can go on waiting for a dead client long after another of its nested calls has ended.
constexpr Duration patience_for_parent = std::chrono::seconds(20);
constexpr std::size_t most_held = 8192;

bool is_settled(const std::shared_ptr<const Work>& work) {
    return !work || work->settled;
}

bool is_ready(const Wait& wait) {
    return !wait.holder || is_settled(wait.holder->work);
}

bool is_ready(const Call& call) {
    return is_settled(call.parent) &&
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
void Outbox::send_when_ready(Kind& result, std::shared_ptr<const Work> own_work, Duration patience) {
    if (is_ready(result) && is_settled(own_work)) return deliver(result, own_work.get());
    if (held_.size() >= most_held) {
        std::visit([&](auto& oldest) { deliver(oldest, held_.front().own_work.get()); },
                   held_.front().result);
        held_.pop_front();
    }
    held_.push_back({now_ + patience, result, std::move(own_work)});
}

void Outbox::stamp(Call& call) const {
    if (on_wire_) call.id.role = Role::wire;
    call.wall_start = WallTime(call.start.time_since_epoch() + wall_offset_);
}

void Outbox::send(Call& call) {
    stamp(call);
    if (!call.arrival_seen) ++missed[Miss::calls_without_arrival];
    send_when_ready(call, nullptr, call.parent ? patience_for_parent : usual_patience);
}

void Outbox::send(LockWait wait, std::shared_ptr<const Work> waiter_work) {
    send_when_ready(wait, std::move(waiter_work), usual_patience);
}

void Outbox::send(CpuSample sample, std::shared_ptr<const Work> work) {
    send_when_ready(sample, std::move(work), usual_patience);
}

void Outbox::deliver(LockWait& wait, const Work* own_work) {
    if (own_work != nullptr) wait.call = own_work->call;
    sink_.on_lock_wait(wait);
}

void Outbox::deliver(CpuSample& sample, const Work* own_work) {
    if (own_work != nullptr) sample.call = own_work->call;
    sink_.on_sample(sample);
}

void Outbox::advance_to(Time now) {
    now_ = now;
    held_.remove_if([&](Held& held) {
        const auto deliver_if_due = [&](auto& result) {
            const bool due = now >= held.deadline || (is_ready(result) && is_settled(held.own_work));
            if (due) deliver(result, held.own_work.get());
            return due;
        };
        return std::visit(deliver_if_due, held.result);
    });
}

}  // namespace rpcscope

#include "source/reorder_buffer.h"

#include <algorithm>

namespace rpcscope::source {

namespace {

// With this much to spare, a free slot is never far ahead.
std::size_t slots_for(std::size_t events) {
    return events + events / 8 + 1;
}

void prefetch(const Event& event) {
    constexpr std::size_t cache_line = 64;
    const auto* bytes = reinterpret_cast<const char*>(&event);
    for (std::size_t offset = 0; offset < sizeof event; offset += cache_line)
        __builtin_prefetch(bytes + offset);
}

}  // namespace

ReorderBuffer::ReorderBuffer(EventSink& sink, std::size_t capacity) : sink_(sink), capacity_(capacity) {
    slots_.reserve(slots_for(capacity));
}

std::uint32_t ReorderBuffer::take_slot() {
    while (next_slot_ < slots_.size() && is_taken_[next_slot_]) ++next_slot_;
    if (next_slot_ == slots_.size()) {
        if (slots_.size() >= std::min(2 * order_.size() + 1, slots_for(capacity_))) {
            next_slot_ = 0;
            return take_slot();
        }
        slots_.emplace_back();
        is_taken_.push_back(false);
    }
    is_taken_[next_slot_] = true;
    return next_slot_++;
}

void ReorderBuffer::add(Event&& event) {
    if (order_.size() >= capacity_) release_oldest();
    const Time time = time_of(event);
    if (time < released_) {
        ++late_;
        return sink_.on_event(event);
    }
    const std::uint32_t slot = take_slot();
    slots_[slot] = std::move(event);

    auto place = &order_.emplace_back();
    for (const Entry* first = &order_.front(); place != first && place[-1].time > time; --place)
        *place = place[-1];
    *place = {time, slot};
}

void ReorderBuffer::release_until(Time time) {
    while (!order_.empty() && order_.front().time <= time) release_oldest();
    released_ = std::max(released_, time);
    if (late_ > 0) sink_.on_event(Missed{released_, Miss::late_events, std::exchange(late_, 0)});
    sink_.on_event(Tick{released_});
}

void ReorderBuffer::release_oldest() {
    constexpr std::size_t look_ahead = 8;
    if (order_.size() > look_ahead) prefetch(slots_[order_[look_ahead].slot]);
    const Entry entry = order_.front();
    order_.pop_front();
    released_ = std::max(released_, entry.time);
    sink_.on_event(slots_[entry.slot]);
    // On a quiet server it can be hours until the slot is used again.
    if (std::holds_alternative<SocketSnapshot>(slots_[entry.slot])) slots_[entry.slot] = Tick{};
    is_taken_[entry.slot] = false;
}

}  // namespace rpcscope::source

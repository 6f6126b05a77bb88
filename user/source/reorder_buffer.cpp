#include "source/reorder_buffer.h"

#include <algorithm>

namespace rpcscope::source {

namespace {

constexpr std::size_t look_ahead = 4;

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
        if (slots_.size() >= std::min(2 * size() + 1, slots_for(capacity_))) {
            next_slot_ = 0;
            return take_slot();
        }
        slots_.emplace_back();
        is_taken_.push_back(false);
    }
    is_taken_[next_slot_] = true;
    if (next_slot_ + look_ahead < slots_.size()) prefetch(slots_[next_slot_ + look_ahead]);
    return next_slot_++;
}

void ReorderBuffer::put_in_order(std::uint32_t slot) {
    constexpr std::size_t most_passed = 48;
    const Entry entry{time_of(slots_[slot]), added_++, slot};
    if (entry.time > end_) {
        is_taken_[slot] = false;
        return;
    }
    if (entry.time < released_) {
        ++late_;
        return release(slot);
    }
    if (order_.size() > most_passed && order_[order_.size() - most_passed].time > entry.time)
        return stragglers_.push(entry);
    auto place = &order_.emplace_back();
    for (const Entry* first = &order_.front(); place != first && place[-1].time > entry.time; --place)
        *place = place[-1];
    *place = entry;
}

const ReorderBuffer::Entry* ReorderBuffer::oldest() const {
    if (stragglers_.empty()) return order_.empty() ? nullptr : &order_[0];
    return order_.empty() || stragglers_.top() < order_[0] ? &stragglers_.top() : &order_[0];
}

void ReorderBuffer::release_until(Time time) {
    for (const Entry* next = oldest(); next != nullptr && next->time <= time; next = oldest())
        release_oldest();
    released_ = std::max(released_, time);
    if (late_ > 0) sink_.on_event(Missed{released_, Miss::late_events, std::exchange(late_, 0)});
    sink_.on_event(Tick{released_});
}

void ReorderBuffer::release_oldest() {
    const Entry entry = *oldest();
    if (!stragglers_.empty() && stragglers_.top().number == entry.number) {
        stragglers_.pop();
        if (!stragglers_.empty()) prefetch(slots_[stragglers_.top().slot]);
    } else {
        if (order_.size() > look_ahead) prefetch(slots_[order_[look_ahead].slot]);
        order_.pop_front();
    }
    released_ = std::max(released_, entry.time);
    release(entry.slot);
}

void ReorderBuffer::release(std::uint32_t slot) {
    sink_.on_event(slots_[slot]);
    // On a quiet server it can be hours until the slot is used again.
    if (std::holds_alternative<SocketSnapshot>(slots_[slot])) slots_[slot] = Tick{};
    is_taken_[slot] = false;
}

}  // namespace rpcscope::source

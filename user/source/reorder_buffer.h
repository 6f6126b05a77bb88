#pragma once

#include <cstdint>
#include <queue>
#include <vector>

#include "base/sliding_vector.h"
#include "events/event.h"

namespace rpcscope::source {

/// Puts events that come nearly in order into order. Events of equal time keep the order they came in.
class ReorderBuffer {
  public:
    ReorderBuffer(EventSink& sink, std::size_t capacity);

    template <typename Kind>
    void add(Kind&& event) {
        if (size() >= capacity_) release_oldest();
        const std::uint32_t slot = take_slot();
        slots_[slot] = std::forward<Kind>(event);
        put_in_order(slot);
    }
    /// Passes on every event up to and including `time`, then a Tick.
    void release_until(Time time);
    /// Later events are dropped from now on, so that a full buffer cannot pass them on.
    void end_at(Time time) { end_ = time; }

  private:
    struct Entry {
        Time time;
        std::uint64_t number;
        std::uint32_t slot;

        auto operator<=>(const Entry&) const = default;
    };

    [[nodiscard]] std::size_t size() const { return order_.size() + stragglers_.size(); }
    /// Null if none is held.
    [[nodiscard]] const Entry* oldest() const;
    void put_in_order(std::uint32_t slot);
    void release(std::uint32_t slot);
    std::uint32_t take_slot();
    void release_oldest();

    EventSink& sink_;
    std::size_t capacity_;
    /// Events are large, so they stay in their slots and only the entries move. Slots are used in turn: an
    /// event has left the processor's cache by the time it is released, and only a sequence is prefetched.
    std::vector<Event> slots_;
    std::vector<bool> is_taken_;
    std::uint32_t next_slot_ = 0;
    SlidingVector<Entry> order_;
    /// Those that would have to pass many others to reach their place in `order_`.
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> stragglers_;
    std::uint64_t added_ = 0;
    Time released_{};
    Time end_ = Time::max();
    std::uint64_t late_ = 0;
};

}  // namespace rpcscope::source

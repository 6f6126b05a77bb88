#pragma once

#include <cstdint>
#include <utility>

#include "events/event.h"

namespace rpcscope::source::capture {

/// The way out for events. They carry the latest time of any packet so far, so they are always in order.
class Timeline {
  public:
    explicit Timeline(EventSink& sink) : sink_(sink) {}

    [[nodiscard]] Time now() const { return now_; }
    void advance_to(Time time) { now_ = std::max(now_, time); }

    void emit(const Event& event) { sink_.on_event(event); }
    /// It is told with the next Tick.
    void count(Miss what, std::uint64_t count = 1) { missed_[what] += count; }

    void tick() {
        for (std::size_t index = 0; index < miss_descriptions.size(); ++index) {
            const auto what = static_cast<Miss>(index);
            if (missed_[what] > 0) emit(Missed{now_, what, std::exchange(missed_[what], 0)});
        }
        emit(Tick{now_});
    }

  private:
    EventSink& sink_;
    Time now_{};
    MissCounts missed_;
};

}  // namespace rpcscope::source::capture

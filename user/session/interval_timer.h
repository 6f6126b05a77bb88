#pragma once

#include <functional>
#include <utility>

#include "events/event.h"

namespace rpcscope::session {

/// Passes events on, and calls back at each multiple of a period on the events' own clock. So a tracer that
/// is running behind still puts each call in the right period.
class IntervalTimer : public EventSink {
  public:
    IntervalTimer(EventSink& next, Duration period, std::function<void()> on_interval)
        : next_(next), period_(period), on_interval_(std::move(on_interval)) {}

    void on_event(const Event& event) override {
        const Time time = time_of(event);
        if (std::holds_alternative<TraceStarted>(event)) due_ = time + period_;
        if (time > due_) end_interval_before(time);
        next_.on_event(event);
    }

    void stop() { due_ = Time::max(); }

  private:
    /// Periods with no event at all, as while the tracer was suspended, are joined into one.
    void end_interval_before(Time time) {
        const Time boundary = time - (time - due_) % period_;
        due_ = boundary + period_;
        next_.on_event(Tick{boundary});
        on_interval_();
    }

    EventSink& next_;
    Duration period_;
    std::function<void()> on_interval_;
    Time due_ = Time::max();
};

}  // namespace rpcscope::session

#pragma once

#include <functional>
#include <utility>

#include "events/event.h"

namespace rpcscope {

/// Passes events on, and calls back at each multiple of a period on the events' own clock. So a tracer that
/// is running behind still puts each call in the right period.
class Metronome : public EventSink {
  public:
    Metronome(EventSink& next, Duration period, std::function<void()> on_beat)
        : next_(next), period_(period), on_beat_(std::move(on_beat)) {}

    void on_event(const Event& event) override {
        const Time time = time_of(event);
        if (std::holds_alternative<TraceStarted>(event)) due_ = time + period_;
        if (time > due_) beat_before(time);
        next_.on_event(event);
    }

    void stop() { due_ = Time::max(); }

  private:
    /// Periods with no event at all, as while the tracer was suspended, are joined into one.
    void beat_before(Time time) {
        const Time beat = time - (time - due_) % period_;
        due_ = beat + period_;
        next_.on_event(Tick{beat});
        on_beat_();
    }

    EventSink& next_;
    Duration period_;
    std::function<void()> on_beat_;
    Time due_ = Time::max();
};

}  // namespace rpcscope

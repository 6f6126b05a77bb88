#pragma once

#include <algorithm>
#include <optional>

#include "events/trace.h"
#include "events/traffic.h"

namespace rpcscope::correlate {

/// The stretch of the stream that has no gap in it. Nothing is timed or explained from before it began.
class TraceWindow {
  public:
    void close(Time time) { closed_at_ = closed_at_.value_or(time); }
    /// Lost events make a gap of no length.
    void open(Time time) {
        untraced_ = untraced_until(time);
        closed_at_.reset();
        began_ = std::max(began_, time);
    }

    [[nodiscard]] bool is_open() const { return !closed_at_; }
    [[nodiscard]] bool follows_gap() const { return began_ != Time::min(); }
    /// Time::min() until there has been a gap.
    [[nodiscard]] Time began() const { return began_; }
    [[nodiscard]] Duration untraced_until(Time now) const {
        return untraced_ +
               (closed_at_ ? std::max(now - std::max(*closed_at_, began_), Duration{}) : Duration{});
    }

    /// True if the message was moved wholly within it.
    [[nodiscard]] bool holds(const Transfer& transfer) const {
        const bool is_read = transfer.direction == Direction::inbound;
        return is_open() && (is_read ? transfer.first_returned : transfer.first_entered) >= began_;
    }
    [[nodiscard]] bool is_earlier(const std::optional<Time>& arrival) const {
        return arrival && *arrival < began_;
    }
    /// Input that was already waiting is timed from here.
    void clip(std::optional<Time>& arrival) const {
        if (is_earlier(arrival)) arrival = began_;
    }

  private:
    Time began_ = Time::min();
    std::optional<Time> closed_at_;
    Duration untraced_{};
};

}  // namespace rpcscope::correlate

#pragma once

#include <vector>

#include "report/report.h"

namespace rpcscope::report {

/// Counts only the time that was being traced, as `Report::duration` does. It stands still between merged
/// inputs, and counts once where they overlap.
class TraceClock {
  public:
    /// A time in which some input was tracing without a break.
    struct Stretch {
        WallTime start{};
        Duration length{};
        Duration offset{};  ///< The length of all those before it.
    };

    explicit TraceClock(const Report& report);

    /// From 0 to the duration.
    [[nodiscard]] Duration offset_of(WallTime time) const;
    [[nodiscard]] Duration duration() const { return stretches_.back().offset + stretches_.back().length; }
    /// The earliest first. Never empty.
    [[nodiscard]] const std::vector<Stretch>& stretches() const { return stretches_; }

  private:
    std::vector<Stretch> stretches_;
};

}  // namespace rpcscope::report

#pragma once

#include <fmt/core.h>

#include <chrono>

#include "cli/warning.h"

namespace rpcscope {

/// A trace reads the wall clock once, so after a step its times no longer match the server's logs.
class ClockWatch {
  public:
    void warn_if_stepped() const {
        const double step = std::chrono::duration<double>(offset() - offset_).count();
        if (step > -1 && step < 1) return;
        warn_if_heard(
            fmt::format("the wall clock was stepped by {:+.0f} s during the trace; durations are "
                        "right, and times of day follow the clock as it was at the start",
                        step));
    }

  private:
    static std::chrono::nanoseconds offset() {
        return std::chrono::system_clock::now().time_since_epoch() -
               std::chrono::steady_clock::now().time_since_epoch();
    }

    std::chrono::nanoseconds offset_ = offset();
};

}  // namespace rpcscope

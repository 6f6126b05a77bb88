#pragma once

#include <cstdint>

#include "events/time.h"

namespace rpcscope {

/// The probes' clock is CLOCK_MONOTONIC, and so is this.
inline Time monotonic_now() {
    return std::chrono::steady_clock::now();
}

inline Time probe_time(std::uint64_t nanoseconds) {
    return Time(Duration(nanoseconds));
}

}  // namespace rpcscope

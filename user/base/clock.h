#pragma once

#include <ctime>

#include "base/time.h"

namespace rpcscope::inline base {

/// CLOCK_MONOTONIC, which is also the probes' clock.
inline Time monotonic_now() {
    return std::chrono::steady_clock::now();
}

/// How far the wall clock is ahead of that one. It changes when the wall clock is set.
inline Duration wall_offset() {
    return std::chrono::system_clock::now().time_since_epoch() - monotonic_now().time_since_epoch();
}

inline Duration processor_time(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

inline Duration thread_processor_time() {
    return processor_time(CLOCK_THREAD_CPUTIME_ID);
}

}  // namespace rpcscope::inline base

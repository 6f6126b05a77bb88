#pragma once

#include <chrono>

namespace rpcscope::inline base {

using Duration = std::chrono::nanoseconds;

/// An instant on the source's own clock, which never steps. TraceStarted ties it to the wall clock.
using Time = std::chrono::time_point<std::chrono::steady_clock, Duration>;
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

}  // namespace rpcscope::inline base

#pragma once

#include <cstdint>

#include "base/clock.h"

namespace rpcscope::source {

inline Time probe_time(std::uint64_t nanoseconds) {
    return Time(Duration(nanoseconds));
}

}  // namespace rpcscope::source

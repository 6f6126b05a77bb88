#pragma once

#include <cstdint>
#include <optional>

#include "base/clock.h"

namespace rpcscope::source {

inline Time probe_time(std::uint64_t nanoseconds) {
    return Time(Duration(nanoseconds));
}

inline std::uint64_t probe_nanoseconds(Time time) {
    return static_cast<std::uint64_t>(time.time_since_epoch().count());
}

/// The probes write 0 for a time that they do not know.
inline std::optional<Time> probe_time_if_known(std::uint64_t nanoseconds) {
    return nanoseconds != 0 ? std::optional(probe_time(nanoseconds)) : std::nullopt;
}

}  // namespace rpcscope::source

#pragma once

#include <vector>

#include "correlate/call.h"

namespace rpcscope::report {

/// A stretch of one call's life.
struct Span {
    correlate::Phase phase = correlate::Phase::unattributed;
    Duration offset{};  ///< From the call's start.
    Duration duration{};
    const correlate::Wait* wait =
        nullptr;  ///< Points into the call; null for time that no wait accounts for.
};

/// Spans that cover the call without gap or overlap, and add up to its phases.
/// A call keeps no order of phases. Its waits go as near their true times as the others allow, and the
/// remaining time fills the gaps in the order of `all_phases`.
std::vector<Span> timeline_of(const correlate::Call& call);

/// The call that held the lock waited for, or the nested call that was awaited. May be null.
const correlate::CallRef* blocker_of(const correlate::Wait& wait);

}  // namespace rpcscope::report

#pragma once

#include <optional>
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

/// A call or a thread that kept a call waiting.
struct Blockage {
    const correlate::Wait* wait = nullptr;  ///< The first for it. Points into the call.
    Duration time{};                        ///< Of all the waits for it.
};

/// The one that cost the call most, if that is a quarter of the call or more. A short wait beside a long
/// silence explains nothing.
std::optional<Blockage> main_blockage_of(const correlate::Call& call);

/// A copy that has only the waits worth showing.
correlate::Call with_main_waits(const correlate::Call& call);

}  // namespace rpcscope::report

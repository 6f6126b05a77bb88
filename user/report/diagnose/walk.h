#pragma once

#include <optional>
#include <vector>

#include "correlate/results.h"
#include "report/delays.h"

// Follows each stretch of a delay to what it was waiting for, and on, until that is no thread of the server.
namespace rpcscope::report {

/// See LinkRecord.
struct Link {
    Cause cause = Cause::unknown;
    correlate::Phase phase = correlate::Phase::unattributed;
    std::optional<correlate::Wait> wait;
    std::shared_ptr<const correlate::Holder> thread;
    bool is_inferred = false;
    std::uint32_t workers = 0;
    StackRef running;
    Label back_end;
    std::optional<Flow> flow;  ///< Whose peer it is about.
};

struct Chain {
    Duration time{};
    std::vector<Link> links;  ///< Never empty.

    [[nodiscard]] Cause cause() const { return links.back().cause; }
    /// See DelayRow.
    [[nodiscard]] std::uint64_t culprit() const;
};

/// Their times do not overlap. Time that nothing explains is in none, unless the call is open.
std::vector<Chain> chains_of(const correlate::Call& call);
std::vector<Chain> chains_of(const correlate::BlockedThread& thread);
std::vector<Chain> chains_of(const correlate::UnreadInput& input);

}  // namespace rpcscope::report

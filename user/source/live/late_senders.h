#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstdint>

#include "bpf/records.h"
#include "source/live/clock.h"

namespace rpcscope::source {

/// Threads that were preempted inside a send. The peer may have the message and be answering it, long before
/// a starved thread returns and the probes can tell of it.
class LateSenders {
  public:
    void note(const record_header& header) {
        if (header.kind == RECORD_PREEMPTED_IN_SEND) {
            preempted_at_.try_emplace(header.tid, probe_time(header.time));
        } else if (header.kind != RECORD_RESUMED && !preempted_at_.empty()) {
            preempted_at_.erase(header.tid);
        }
    }

    /// `time`, or the earliest such preemption before it that is still worth waiting for.
    Time hold(Time time) {
        constexpr Duration longest_hold = std::chrono::seconds(2);
        absl::erase_if(preempted_at_, [&](const auto& entry) { return time - entry.second > longest_hold; });
        for (const auto& [tid, preempted] : preempted_at_) time = std::min(time, preempted);
        return time;
    }

  private:
    absl::flat_hash_map<std::uint32_t, Time> preempted_at_;
};

}  // namespace rpcscope::source

#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <vector>

#include "source/live/probes.h"
#include "source/reorder_buffer.h"

namespace rpcscope::source {

/// Looks at the targets' sockets now and then: which ports to watch, what is queued, and what was dropped.
class SocketWatch {
  public:
    SocketWatch(Probes& probes, ReorderBuffer& events) : probes_(probes), events_(events) {}

    enum class Occasion : std::uint8_t {
        new_target,  ///< What its sockets have dropped so far is from before the trace.
        routine,
    };

    void look(std::span<const std::uint32_t> pids, Time now, Occasion occasion);

  private:
    struct DropCounts {
        std::uint64_t at_start = 0;
        std::uint64_t latest = 0;
    };

    void update_ports(const std::vector<WatchedPort>& wanted);

    Probes& probes_;
    ReorderBuffer& events_;
    absl::flat_hash_map<SocketId, DropCounts> drops_;
    std::vector<port_key> absent_last_time_;
};

}  // namespace rpcscope::source

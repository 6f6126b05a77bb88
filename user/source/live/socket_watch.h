#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "events/event.h"
#include "source/live/probes.h"
#include "source/live/socket_table.h"

namespace rpcscope::source {

/// Looks at the targets' sockets now and then: which ports to watch, what is queued, and what was dropped.
class SocketWatch {
  public:
    explicit SocketWatch(Probes& probes) : probes_(probes) {}

    enum class Occasion : std::uint8_t {
        new_target,  ///< What its sockets have dropped so far is from before the trace.
        routine,
    };

    std::vector<Event> look(std::span<const std::uint32_t> pids, Time now, Occasion occasion);

  private:
    struct DropCounts {
        std::uint64_t at_start = 0;
        std::uint64_t latest = 0;
    };

    void update_ports(const std::vector<WatchedPort>& wanted);
    void look_at_accept_queues(const std::vector<OwnedSocket>& sockets, Time now, std::vector<Event>& events);

    Probes& probes_;
    SocketTable table_;
    absl::flat_hash_map<SocketId, DropCounts> drops_;
    /// By network namespace, for those in which a target had connections to accept at the latest look.
    std::map<std::uint32_t, std::uint64_t> overflows_;
    std::vector<port_key> absent_last_time_;
};

}  // namespace rpcscope::source

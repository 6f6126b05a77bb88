#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "events/trace.h"

namespace rpcscope::source {

struct OwnedSocket {
    SocketState state;  ///< Its `drops` count from the socket's creation.
    std::uint32_t network_namespace = 0;
};

/// Lists the TCP and UDP sockets of some processes, time after time.
///
/// /proc/PID/net has the sockets of a whole network namespace. Only a walk through a process's descriptors
/// says which are its own, and a file server can have a million. So the table remembers the owners, and walks
/// only while a socket is in doubt: until it is found, or every process has been searched since it appeared.
/// Processes take turns, low descriptors first, and a walk that runs out of time goes on at the next look.
class SocketTable {
  public:
    /// Walks may take `allowance` to begin with, and then 1% of the time.
    explicit SocketTable(Duration allowance = std::chrono::milliseconds(500))
        : longest_walk_(std::max(allowance, most_saved)), credit_(allowance) {}

    /// While a TCP connection is in doubt, it is given to the process that listens on its port.
    /// Other new sockets are left out until they are found.
    std::vector<OwnedSocket> list(std::span<const std::uint32_t> pids, Time now);

    [[nodiscard]] std::uint64_t descriptors_read() const { return descriptors_read_; }

  private:
    /// Calls of list() are numbered from 1.
    using Look = std::uint64_t;

    /// Time that walks leave unused is saved for later ones, up to this much.
    static constexpr Duration most_saved = std::chrono::milliseconds(50);

    struct Claim {
        std::uint32_t pid = 0;  ///< Where it was last found, or 0.
        Look doubted_at = 0;    ///< 0 once it has been found.
        bool was_foreign = false;
    };

    struct Search {
        Look covers = 0;  ///< The process has none of the sockets that have been in doubt since this look.
        Look began = 0;   ///< Of the walk in progress.
        std::uint32_t next_descriptor = 0;
        bool has_turn = false;  ///< It is in `turns_`.
    };

    std::vector<std::uint32_t> update_processes(std::span<const std::uint32_t> pids);
    void update_claims(std::span<const OwnedSocket> sockets, Time now);
    void earn_credit(Time now);
    void take_turns(std::span<const std::uint32_t> pids);
    void walk_on(std::uint32_t pid);
    void note_found(SocketId socket, std::uint32_t pid);
    [[nodiscard]] bool is_due(const Search& search) const;
    void settle_foreign_claims();
    void assign_owners(std::span<OwnedSocket> sockets) const;

    Duration longest_walk_;
    Duration credit_;  ///< Processor time left for walks.
    std::optional<Time> last_look_;
    Time next_review_{};
    Look look_ = 0;
    absl::flat_hash_map<SocketId, Claim> claims_;  ///< For each socket of the latest look.
    std::map<Look, std::size_t> doubts_;           ///< How many claims have each `doubted_at`.
    absl::flat_hash_map<std::uint32_t, Search> searches_;
    std::deque<std::uint32_t> turns_;
    std::uint64_t descriptors_read_ = 0;
};

/// The TCP and UDP sockets that these processes have open, however long it takes to find them.
std::vector<OwnedSocket> list_sockets(std::span<const std::uint32_t> pids);

/// Those of anybody in the network namespaces of these processes, with pid 0. It reads no descriptors.
std::vector<OwnedSocket> list_namespace_sockets(std::span<const std::uint32_t> pids);

}  // namespace rpcscope::source

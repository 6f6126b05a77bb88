#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "events/trace.h"

namespace rpcscope::source {

struct OwnedSocket {
    SocketState state;  ///< Its `drops` count from the socket's creation.
    std::uint32_t network_namespace = 0;
};

/// The TCP and UDP sockets that these processes have open, from /proc.
std::vector<OwnedSocket> list_sockets(std::span<const std::uint32_t> pids);

}  // namespace rpcscope::source

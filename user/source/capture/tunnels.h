#pragma once

#include <optional>

#include "source/capture/link_layer.h"

namespace rpcscope::source::capture {

inline constexpr int most_nested_tunnels = 8;

/// Whether a whole packet may be opened as a tunnel: any but TCP, and the UDP that has a tunnel's header.
bool may_be_tunnel(const IpPacket& packet);

/// What such a packet carries. What cannot be read is counted in `unread`.
std::optional<Carried> open_tunnel(const IpPacket& packet, Unread& unread);

}  // namespace rpcscope::source::capture

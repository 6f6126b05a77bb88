#pragma once

#include <cstdint>

#include "source/capture/packet.h"

namespace rpcscope::source::capture {

enum class IpResult : std::uint8_t { tcp_or_udp, other_protocol, malformed };

/// Fills in what the IPv4 or IPv6 headers at the start of `bytes` say. ICMP is another protocol, so a packet
/// that it quotes is never looked at.
IpResult parse_ip(const Payload& bytes, IpPacket& packet);

}  // namespace rpcscope::source::capture

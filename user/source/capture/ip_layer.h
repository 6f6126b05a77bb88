#pragma once

#include "source/capture/packet.h"
#include "source/capture/unread.h"

namespace rpcscope::source::capture {

/// Fills in what the IPv4 or IPv6 headers at the start of `bytes` say. False if they cannot be read, which is
/// counted in `unread`.
bool parse_ip(const Payload& bytes, IpPacket& packet, Unread& unread);

}  // namespace rpcscope::source::capture

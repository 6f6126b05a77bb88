#pragma once

#include <cstdint>
#include <optional>

#include "source/capture/packet.h"

namespace rpcscope::source::capture {

enum class LinkType : std::uint8_t { ethernet, cooked_v1, cooked_v2, raw, loopback };

struct LinkPayload {
    Payload ip;
    Vantage vantage;
};

/// What follows the link's header and any VLAN tags. Empty unless that is IP.
std::optional<LinkPayload> strip_link_layer(LinkType type, const Payload& frame);

}  // namespace rpcscope::source::capture

#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "events/traffic.h"

namespace rpcscope::source {

/// The event for a datagram that starts with `head`. Empty unless it is part of an Rx call or connection.
std::optional<RxMessage> decode_rx_message(std::span<const std::uint8_t> head, std::uint8_t last_jumbo_flags,
                                           const Transfer& transfer);

}  // namespace rpcscope::source

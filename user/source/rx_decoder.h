#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "events/traffic.h"

namespace rpcscope::source {

/// The event for a datagram that starts with `head`. Empty unless it is part of an Rx call or connection.
std::optional<RxMessage> decode_rx_message(std::span<const std::uint8_t> head, std::uint8_t last_jumbo_flags,
                                           const Transfer& transfer);

/// The event for an encrypted first packet whose `request` this thread found decrypted.
std::optional<RxMessage> decode_unsealed_message(std::span<const std::uint8_t> wire_header,
                                                 std::span<const std::uint8_t> request, std::uint32_t pid,
                                                 std::uint32_t tid, Time time);

}  // namespace rpcscope::source

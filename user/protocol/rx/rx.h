#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "events/rx_packet.h"

// Rx, the transport of AFS. A hostile peer may have written the bytes.
namespace rpcscope::protocol::rx {

struct Datagram {
    std::span<const std::uint8_t> head;  ///< Its first bytes, which may stop anywhere.
    std::uint32_t length = 0;            ///< Of the whole UDP payload.
    /// The flags byte from the header of a jumbogram's last packet, which lies far past the head.
    std::uint8_t last_jumbo_flags = 0;
    /// They tell apart the servers that share a service id. 0 if not known.
    std::uint16_t source_port = 0;
    std::uint16_t destination_port = 0;
};

/// A well-formed packet that belongs to no call or connection, such as rxdebug's.
bool is_ignored(std::span<const std::uint8_t> head);

/// Empty if it is not Rx, is malformed, or is ignored.
std::optional<RxPacket> decode(const Datagram& datagram);

/// For a call's first packet: its header, and the start of its data as the server has decrypted it.
std::optional<RxPacket> decode_unsealed(std::span<const std::uint8_t> wire_header,
                                        std::span<const std::uint8_t> request);

/// True for the ids of the services that have names.
bool is_known_service(std::uint32_t service);

}  // namespace rpcscope::protocol::rx

#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "events/rx_packet.h"

// What an AFS call asks for, from its first packet.
namespace rpcscope::protocol::afs {

/// What every packet of a call says about its connection.
struct Connection {
    std::uint16_t service = 0;
    std::uint8_t security_index = 0;
    std::uint16_t client_port = 0;
    std::uint16_t server_port = 0;
};

/// All that is known of a call without its opcode.
Procedure unseen_procedure(const Connection& connection);

/// `head` is the start of the request and may stop anywhere. `length` is the whole request's, if it is known.
/// `first_packet_length` is 0 in a jumbogram.
RxRequest decode_request(const Connection& connection, std::span<const std::uint8_t> head,
                         std::optional<std::uint32_t> length, std::uint32_t first_packet_length);

/// The same for the start of a request that its server has decrypted.
RxRequest decode_unsealed_request(std::uint16_t service, std::span<const std::uint8_t> head);

/// The transaction in a whole reply, if that has the shape of one that opens a transaction. Otherwise 0.
std::uint32_t transaction_in_reply(const Connection& connection, std::span<const std::uint8_t> head,
                                   std::uint32_t length);

}  // namespace rpcscope::protocol::afs

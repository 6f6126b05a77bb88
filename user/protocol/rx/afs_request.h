#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "events/procedure.h"

// What an AFS call asks for, from its first packet.
namespace rpcscope::protocol::afs {

/// What every packet of a call says about its connection.
struct Connection {
    std::uint16_t service = 0;
    std::uint8_t security_index = 0;
    std::uint16_t client_port = 0;
    std::uint16_t server_port = 0;
};

struct Request {
    Procedure procedure;
    std::optional<std::uint32_t> volume;
};

/// All that is known of a call without its opcode.
Procedure unseen_procedure(const Connection& connection);

/// `head` is the start of the request and may stop anywhere. `length` is the whole request's, if it is known.
Request decode_request(const Connection& connection, std::span<const std::uint8_t> head,
                       std::optional<std::uint32_t> length);

}  // namespace rpcscope::protocol::afs

#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "events/rpc_header.h"

// ONC RPC (RFC 5531). Each function takes the start of a message, after its record mark. The bytes may stop
// anywhere, and a hostile client wrote them.
namespace rpcscope::protocol::oncrpc {

enum class MessageType : std::uint8_t { call, reply };

struct Preamble {
    std::uint32_t xid = 0;
    MessageType type = MessageType::call;
};

std::optional<Preamble> decode_preamble(std::span<const std::uint8_t> head);

/// Empty if this is no call, or if it stops before the procedure number. `on_back_channel` says that the call
/// runs from server to client on a connection that carries NFSv4. The handle itself opens the file, so it is
/// no part of the result: `file_handle` is pointed at it.
std::optional<RpcCallHeader> decode_call(std::span<const std::uint8_t> head, bool on_back_channel,
                                         std::span<const std::uint8_t>* file_handle = nullptr);

/// A reply does not say what it answers, and its results cannot be read without knowing.
struct ReplyContext {
    Procedure procedure;
    BodyProtection protection = BodyProtection::none;
};

/// Empty if this is no reply. Without a context, nothing past the RPC header is read.
std::optional<RpcReplyHeader> decode_reply(std::span<const std::uint8_t> head,
                                           const std::optional<ReplyContext>& context);

}  // namespace rpcscope::protocol::oncrpc

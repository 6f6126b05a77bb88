#pragma once

#include <optional>

#include "protocol/oncrpc/oncrpc.h"
#include "unit/xdr_builder.h"

// Each function decodes a whole message. It also decodes every prefix, and fails the test if one gives a
// value that is neither the whole message's nor "unknown".
namespace rpcscope::test {

inline constexpr std::uint32_t xid = 0x12345678;

namespace program {
inline constexpr std::uint32_t rpcbind = 100000;
inline constexpr std::uint32_t nfs = 100003;
inline constexpr std::uint32_t mount = 100005;
inline constexpr std::uint32_t rquota = 100011;
inline constexpr std::uint32_t nlm = 100021;
inline constexpr std::uint32_t nsm = 100024;
inline constexpr std::uint32_t nfsacl = 100227;
inline constexpr std::uint32_t callback = 0x40000000;
inline constexpr std::uint32_t unknown = 400123;
}  // namespace program

inline Procedure procedure(std::uint32_t program, std::uint32_t version, std::uint32_t number) {
    return {.program = program, .version = version, .number = number};
}

RpcCallHeader checked_call(const Xdr& message, bool on_back_channel = false);
RpcReplyHeader checked_reply(const Xdr& message, const std::optional<oncrpc::ReplyContext>& context);

}  // namespace rpcscope::test

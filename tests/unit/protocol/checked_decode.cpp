#include "unit/protocol/checked_decode.h"

#include <gtest/gtest.h>

#include "unit/protocol/agreement.h"

namespace rpcscope::test {
namespace {

using Bytes = std::vector<std::uint8_t>;

/// A copy, so that a sanitizer sees any read past its end.
Bytes prefix(const Bytes& bytes, std::size_t size) {
    return {bytes.data(), bytes.data() + size};
}

template <typename Decode>
auto check_prefixes(const Bytes& bytes, std::size_t shortest, Decode decode) {
    const auto whole = decode(bytes).value();
    for (std::size_t size = 0; size < bytes.size(); ++size) {
        const auto part = decode(prefix(bytes, size));
        EXPECT_EQ(part.has_value(), size >= shortest) << "cut at " << size;
        EXPECT_TRUE(!part || agrees(*part, whole)) << "cut at " << size;
    }
    return whole;
}

}  // namespace

RpcCallHeader checked_call(const Xdr& message, bool on_back_channel) {
    constexpr std::size_t through_procedure = 24;
    return check_prefixes(message.bytes(), through_procedure,
                          [&](const Bytes& head) { return oncrpc::decode_call(head, on_back_channel); });
}

RpcReplyHeader checked_reply(const Xdr& message, const std::optional<oncrpc::ReplyContext>& context) {
    constexpr std::size_t through_message_type = 8;
    return check_prefixes(message.bytes(), through_message_type,
                          [&](const Bytes& head) { return oncrpc::decode_reply(head, context); });
}

}  // namespace rpcscope::test

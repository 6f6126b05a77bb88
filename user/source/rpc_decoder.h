#pragma once

#include <cstdint>
#include <span>

#include "base/bounded_cache.h"
#include "events/traffic.h"
#include "protocol/oncrpc/oncrpc.h"
#include "source/file_handles.h"

namespace rpcscope::source {

/// Decodes ONC RPC messages, and remembers of each call what is needed to read its reply.
class RpcDecoder {
  public:
    /// `handles` may be null.
    explicit RpcDecoder(FileHandles* handles = nullptr) : handles_(handles) {}

    /// Sets `message.header` from the message's first bytes. False if they are no message.
    bool decode(std::span<const std::uint8_t> head, RpcMessage& message);
    /// The same for a TCP call that the target served, and its reply. It leaves nothing to remember.
    bool decode(std::span<const std::uint8_t> call_head, std::span<const std::uint8_t> reply_head,
                OrdinaryCall& event);
    /// True if the call of this reply has been decoded.
    [[nodiscard]] bool awaits(const Flow& flow, Direction direction, std::uint32_t xid) const;

  private:
    struct OpenCall {
        protocol::oncrpc::ReplyContext context;
        std::uint32_t copies = 0;  ///< Each may get a reply of its own.
    };

    std::optional<RpcCallHeader> read_call(std::span<const std::uint8_t> head, const Flow& flow,
                                           Direction direction);
    bool decode_call(std::span<const std::uint8_t> head, RpcMessage& message);
    bool decode_reply(std::span<const std::uint8_t> head, std::uint32_t xid, RpcMessage& message);

    FileHandles* handles_;
    BoundedCache<std::uint64_t, OpenCall> open_calls_{112 * 1024};
    /// Which way NFSv4 calls run on a connection. Calls the other way are its back channel.
    BoundedCache<SocketId, Direction> nfs4_connections_{14 * 1024};
};

}  // namespace rpcscope::source

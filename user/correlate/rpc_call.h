#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "correlate/call_clock.h"

namespace rpcscope {

/// An ONC RPC call that has no reply yet.
struct RpcCall {
    enum class Stage : std::uint8_t {
        receiving,
        working,  ///< `worker` has it, or will once the calls read with it are answered.
        left,     ///< Its reader has moved on. A client's call: it has been sent.
        sending,  ///< The reply, or a client's call.
        ended,
    };

    /// One way in which a reply can find it. A resend on another connection, or under another XID, adds one.
    struct Route {
        std::uint64_t key = 0;
        std::uint64_t sender_key = 0;
        SocketId socket = 0;
    };

    Call call;
    CallClock clock;
    Stage stage = Stage::receiving;
    absl::InlinedVector<Route, 1> routes;
    std::uint64_t slot_key = 0;  ///< NFSv4.1 only.

    ThreadHandle worker;
    Time read_at{};
    Time work_from{};  ///< Time::max() while it waits behind a call of the same read.

    /// The silence before the latest copy. It was `retransmit` if the reply turns out to be to that copy.
    Duration silence_before_copy{};
    std::shared_ptr<const CallRef> awaited_as;  ///< A client's call: its entry in `worker->awaited`.

    Time last_heard{};
    std::optional<Time> closed_at;
    std::uint64_t losses_at_start = 0;
    std::uint32_t interim_replies = 0;  ///< Replies to its copies that did not end it.
    bool reply_may_be_lost = false;
    bool is_replay = false;
    bool confirmed = false;  ///< It is no mere look-alike in a stream that was joined by searching.
};

using RpcCallHandle = std::shared_ptr<RpcCall>;

}  // namespace rpcscope

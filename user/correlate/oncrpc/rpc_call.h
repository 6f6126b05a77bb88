#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "correlate/calls/open_call.h"
#include "correlate/calls/send_backlog.h"
#include "correlate/oncrpc/answered_calls.h"

namespace rpcscope::correlate {

/// An ONC RPC call that has no reply yet.
struct RpcCall : OpenCall {
    /// One way in which a reply can find it. A resend on another connection, or under another XID, adds one.
    struct Route {
        std::uint64_t key = 0;
        AnsweredCalls::Key sender_key;
        SocketId socket = 0;
    };

    absl::InlinedVector<Route, 1> routes;
    std::uint64_t slot_key = 0;  ///< NFSv4.1 only.

    /// The silence before the latest copy. It was `retransmit` if the reply turns out to be to that copy.
    Duration silence_before_copy{};

    std::optional<Time> closed_at;
    std::uint32_t bytes_to_come = 0;    ///< Of its request.
    std::uint32_t interim_replies = 0;  ///< Replies to its copies that did not end it.
    bool reply_may_be_lost = false;
    bool is_replay = false;

    /// Charges the rest of a call with no reply, up to `time`, to the state that it is in. Returns that
    /// state.
    OpenState leave_unfinished(const Accountant& accountant, Time time, const SendBacklog* backlog);
    /// Where the peer had taken all that was sent, the server held the reply up, and not the peer.
    void excuse_peer(const Accountant& accountant, const SendBacklog& backlog, Time until);
    /// The request's last bytes have been read, by `reader`.
    void finish_receiving(const Accountant& accountant, const Transfer& transfer, const Thread& reader);
    /// Completes `call` from the clock.
    void write_figures();
};

using RpcCallHandle = std::shared_ptr<RpcCall>;

void describe_request(Call& call, const RpcCallHeader& header, std::uint64_t bytes);
void describe_reply(Call& call, const RpcReplyHeader& header, std::uint64_t bytes, Duration round_trip);

}  // namespace rpcscope::correlate

#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "correlate/call_clock.h"
#include "correlate/rx_windows.h"

namespace rpcscope {

/// An Rx call that has not ended.
struct RxCall {
    Call call;
    CallClock clock;
    RxSendWindow outgoing;
    RxReceiveWindow incoming;

    /// When a worker could first have taken it: its first packet was read, and the peer had proved itself.
    Time ready_at{};
    bool held_back = false;  ///< For an rxkad response or the answer to a ping.
    std::uint32_t reader_tid = 0;

    /// A served call: the thread that began the reply, while it is still on it. A client's call: its caller.
    ThreadHandle worker;
    /// The idle thread that the listener woke for it. Only a reply proves that it took the call.
    ThreadHandle woken_worker;
    Time woken_at{};
    bool reply_begun = false;
    std::shared_ptr<const CallRef> awaited_as;
    /// When its caller went on without an answer. Rx sends nothing when it gives up on a dead peer.
    std::optional<Time> given_up_at;

    std::optional<Time> last_data_entered;
    Time last_data_returned{};
    std::optional<Time> last_data_arrived;
    std::optional<Time> request_whole_at;
    Duration long_silences{};  ///< In the middle of the request or the reply, stalls included.
    Time last_peer_packet{};
    Time last_progress{};  ///< The latest DATA packet that was no copy.
    Time last_heard{};

    /// The first sequence number seen, if the call began before the trace.
    std::optional<std::uint32_t> joined_at;
    std::uint64_t losses_at_start = 0;
    bool confirmed = false;  ///< It is no other protocol that happens to look like Rx.

    [[nodiscard]] bool is_served() const { return call.id.role == Role::server; }
};

using RxCallHandle = std::shared_ptr<RxCall>;

}  // namespace rpcscope

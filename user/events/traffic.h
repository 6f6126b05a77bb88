#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <variant>

#include "base/time.h"
#include "events/address.h"
#include "events/rpc_header.h"
#include "events/rx_packet.h"

// Events about what passes through the target's sockets.
namespace rpcscope::inline events {

enum class Direction : std::uint8_t { inbound, outbound };

/// How one message passed between the target and its socket.
struct Transfer {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;  ///< The thread that moved the latest bytes.
    Flow flow;
    Direction direction = Direction::inbound;
    std::uint64_t bytes = 0;  ///< Without record marks.

    /// When an inbound message's first and latest bytes were in order on the host, if that was seen.
    /// If the receiver's full window held it up, the latter is when that began: the rest is not the sender's
    /// doing.
    std::optional<Time> first_arrived;
    std::optional<Time> last_arrived;
    /// The system calls that moved its first and its latest bytes.
    Time first_entered{};
    Time first_returned{};
    Time last_entered{};
    Time last_returned{};
    Duration last_run_queue{};  ///< The part of the latest one spent waiting for a processor.

    /// A message can be read, and even answered, before the send returns, so a send is placed at its entry.
    [[nodiscard]] Time place_in_stream() const {
        return direction == Direction::outbound ? last_entered : last_returned;
    }
};

/// When an inbound message reached the host; if that was not seen, when it was read.
inline Time arrival_of(const Transfer& transfer) {
    return std::min(transfer.first_arrived.value_or(transfer.first_returned), transfer.first_returned);
}

/// When a message reached the host, or the target began to send it.
inline Time start_of(const Transfer& transfer) {
    return transfer.direction == Direction::outbound ? transfer.first_entered : arrival_of(transfer);
}

struct RpcMessage {
    /// A message that takes several system calls usually gives two events.
    enum class Progress : std::uint8_t { whole, begun, finished };

    Time time{};
    Transfer transfer;
    std::variant<RpcCallHeader, RpcReplyHeader> header;
    Progress progress = Progress::whole;
    /// False if the stream was joined by searching, so that this could be file data that looks like a
    /// message.
    bool anchored = true;
    bool connection_closing = false;
    Duration round_trip{};            ///< TCP's smoothed estimate, or 0.
    std::uint32_t bytes_to_come = 0;  ///< If it has only begun: what its record mark still promises.
};

/// A TCP call that the thread which read it answered at once, in one send and without blocking. It stands for
/// two RpcMessages and the thread's short pauses since its previous reply, and is placed as the reply is.
struct OrdinaryCall {
    Time time{};
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    Flow flow;
    RpcCallHeader call;
    RpcReplyHeader reply;
    std::uint64_t request_bytes = 0;
    std::uint64_t reply_bytes = 0;
    bool anchored = true;  ///< As in RpcMessage, for the call.
    Duration round_trip{};

    // In this order, with `time` before the last. All but the first three lie within min_wait.
    std::optional<Time> first_arrived;
    std::optional<Time> last_arrived;
    Time first_read{};
    Time last_read{};
    Time taken_up{};  ///< Later than `last_read` if others of the same read were answered first.
    Time sent{};

    /// How long the thread waited for a processor: from the arrival to the read, then up to the send, and in
    /// it.
    Duration reader_runnable{};
    Duration run_queue{};
    Duration send_run_queue{};

    /// Its waits for a lock between the arrival and the read. An earlier BriefLockWaits counts and names
    /// them.
    Duration reader_lock_wait{};
    std::uint64_t reader_lock = 0;
    std::uint64_t reader_lock_place = 0;
};

struct RxMessage {
    Time time{};
    Transfer transfer;
    RxPacket packet;
    bool known_service = false;  ///< Its service id is one of AFS's, so it is no chance likeness.
};

struct ConnectionEvent {
    enum class Kind : std::uint8_t {
        send_stalled,  ///< A send found the socket's buffer full.
        gap,           ///< The place in the stream was lost, and messages may have been too.
        retransmit,
        closing,    ///< One side has closed. Bytes may still be read and sent.
        destroyed,  ///< Nothing more can follow.
        drained,    ///< Since a send stalled, the peer has acknowledged everything.
        resumed,    ///< The first send after that.
    };

    Time time{};
    Kind kind = Kind::closing;
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;  ///< For send_stalled and resumed.
    Flow flow;
    Direction direction = Direction::inbound;  ///< For gap.
    std::optional<Time> unread_since;          ///< For closing: when the oldest unread byte arrived.
    std::uint16_t further_segments = 0;        ///< For retransmit: those that went with the first.
};

}  // namespace rpcscope::inline events

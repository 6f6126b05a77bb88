#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "correlate/calls/open_call.h"
#include "correlate/rx/rx_windows.h"

namespace rpcscope::correlate {

/// A file whose times jump back and forth can give the same years again and again.
inline void add_silence(Duration& sum, Duration silence) {
    sum = std::min<Duration>(sum + silence, std::chrono::years(100));
}

struct RxChannel;
struct RxConnection;

/// A peer is not held to a shorter one.
inline constexpr Duration notable_silence = std::chrono::milliseconds(50);

/// An Rx call that has not ended. It is ready once its first packet is read and the peer has proved itself.
struct RxCall : OpenCall {
    const RxConnection* connection = nullptr;
    RxChannel* channel = nullptr;
    RxSendWindow outgoing;
    RxReceiveWindow incoming;

    bool has_request = false;  ///< Its first packet has been decoded.
    bool opens_transaction = false;
    bool is_sealed = false;  ///< It came encrypted, so its server's buffer may tell more.

    bool held_back = false;  ///< For an rxkad response or the answer to a ping.
    std::uint32_t reader_tid = 0;

    /// The idle thread that the listener woke for it. Only a reply proves that it took the call.
    ThreadHandle woken_worker;
    Time woken_at{};
    bool reply_begun = false;
    /// When its caller went on without an answer. Rx sends nothing when it gives up on a dead peer.
    std::optional<Time> given_up_at;

    std::optional<Time> last_data_entered;
    Time last_data_returned{};
    std::optional<Time> last_data_arrived;
    std::optional<Time> request_whole_at;
    Duration long_silences{};  ///< In the middle of the request or the reply, stalls included.
    Duration own_silences{};   ///< The part of those in which the peer's packets lay unread.
    /// The part of those that a resend ended, where the peer's answer to it showed that an ACK had been lost.
    Duration lost_acknowledgements{};
    struct {
        Time gap_at{};
        Duration silence{};
    } latest_loss;  ///< The latest addition to that, and the skip in serials that it rests on.
    Duration latest_silence{};
    std::uint32_t silences_since_peer_packet = 0;
    /// When the listener read the ACK that left the peer owing nothing, if nothing has been sent since.
    std::optional<Time> target_owes_since;
    ThreadHandle listener;  ///< It read the latest packet. Null in a capture.
    Time last_peer_packet{};
    Time last_progress{};  ///< The latest DATA packet that was no copy.

    /// The first sequence number seen, if the call began before the trace.
    std::optional<std::uint32_t> joined_at;
    bool may_span_gap = false;  ///< It was first seen just after one.

    /// False for the few last packets of a call that began, and may have ended, before the trace.
    [[nodiscard]] bool is_worth_reporting() const;
    [[nodiscard]] bool is_fully_sent() const {
        return is_served() && outgoing.is_complete() && !outgoing.owes_resend();
    }
    /// Where it stands, as far as its packets alone show.
    [[nodiscard]] OpenState state_by_packets() const;
    /// Charges the rest of it, up to `now`, to that state, and notes which side owes a packet.
    void leave_unfinished(const Accountant& accountant, OpenState state, Time now);
    /// `listener` has read a packet of it. While that lay unread, the peer was waiting for the target.
    void note_read(const Accountant& accountant, const Transfer& read, bool follows_gap);
    /// The target sends DATA at `now`, after this long in which neither it nor its worker did anything.
    void note_silence(const Accountant& accountant, Duration silence, Time now);
    /// Completes `call` from the clock and the windows.
    void write_figures();

  private:
    void judge_latest_silence(const Transfer& read, bool follows_gap);
};

using RxCallHandle = std::shared_ptr<RxCall>;

}  // namespace rpcscope::correlate

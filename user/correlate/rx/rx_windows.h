#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "correlate/call.h"
#include "events/rx_packet.h"

// The two directions of an Rx call's data, as the traced side sees them. Both use bounded memory.
namespace rpcscope::correlate {

/// Serials and call numbers wrap.
inline bool comes_after(std::uint32_t number, std::uint32_t other) {
    return static_cast<std::int32_t>(number - other) > 0;
}

/// The packets that the target sends: which are resends, which of those were needed, and their round trips.
class RxSendWindow {
  public:
    std::uint64_t bytes = 0;
    std::uint32_t first_copies = 0;
    std::uint32_t resends = 0;
    std::uint32_t needless_resends = 0;
    RoundTrips round_trips;

    /// For a call that began before the trace: what comes before this packet has been sent already.
    void join_at(std::uint32_t sequence) { base_ = sequence; }
    /// `silence` is how long nothing was sent before it, less the time that the worker was busy.
    void on_data(const RxData& data, std::uint32_t serial, Time time, Duration silence);
    void on_ping(std::uint32_t serial, Time time) { remember_send(serial, time); }
    void on_ack(const RxAck& ack, Time arrived);
    /// The peer has moved on, which says that it has everything.
    void on_implicit_ack(Time arrived);

    /// The silences that ended in a resend that proved necessary.
    [[nodiscard]] Duration stalled() const;
    [[nodiscard]] std::uint32_t highest_sent() const {
        return base_ + static_cast<std::uint32_t>(packets_.size()) - 1;
    }
    [[nodiscard]] bool is_complete() const { return last_sequence_.has_value(); }
    [[nodiscard]] bool is_consumed() const { return last_sequence_ && comes_after(base_, *last_sequence_); }
    [[nodiscard]] bool has_unacknowledged() const;
    /// The peer has said that it lacks a packet, and that has not been sent again since.
    [[nodiscard]] bool owes_resend() const;
    /// The peer has every packet, but has yet to consume some.
    [[nodiscard]] bool is_held_by_receiver() const;

  private:
    struct Packet {
        std::uint32_t serial = 0;  ///< Of its latest copy.
        bool sent = false;
        bool received = false;
        bool reported_missing = false;
    };

    enum class Verdict : std::uint8_t { pending, necessary, needless };

    struct Resend {
        std::uint32_t sequence = 0;
        std::uint32_t serial = 0;
        Time time{};
        Duration silence{};  ///< Not 0 for the first of a burst; the others share its silence.
        Verdict verdict = Verdict::pending;
    };

    struct Send {
        std::uint32_t serial = 0;
        Time time{};
    };

    bool add_packet(std::uint32_t sequence, std::uint32_t serial, Time time, Duration silence);
    void remember_send(std::uint32_t serial, Time time);
    void sample_round_trip(const RxAck& ack, Time arrived);
    void judge_resends(const RxAck& ack, Time arrived);
    void set_verdict(Resend& resend, Verdict verdict);
    void retire_old_resends();
    [[nodiscard]] Duration stalled_in_first(std::size_t count) const;

    std::uint32_t base_ = 1;  ///< The sequence number of packets_[0].
    std::vector<Packet> packets_;
    std::optional<std::uint32_t> last_sequence_;
    std::vector<Send> sends_;
    std::vector<Resend> recent_resends_;
    Duration retired_stalls_{};
};

/// Where the peer's serials have skipped since a call's previous DATA packet, so that a packet has been lost.
enum class SerialGap : std::uint8_t { none, earlier, just_before };

/// The packets that the target reads: which are resends, and how long it waited for those.
class RxReceiveWindow {
  public:
    std::uint64_t bytes = 0;
    std::uint32_t packets = 0;
    std::uint32_t resends = 0;  ///< A lower bound: a resent packet can look like a first one.
    std::uint32_t needless_resends = 0;
    Duration stalled{};

    void join_at(std::uint32_t sequence) { base_ = sequence; }
    void on_data(const RxData& data, std::uint32_t serial, Time arrived, SerialGap gap);
    /// The target's own word for what it has. True if that includes packets that were not seen.
    bool on_own_ack(const RxAck& ack);

    [[nodiscard]] std::uint32_t highest_seen() const {
        return base_ + static_cast<std::uint32_t>(present_.size()) - 1;
    }
    [[nodiscard]] bool has_hole() const { return !present_.empty(); }
    [[nodiscard]] bool has_first_packet() const { return base_ != 1; }
    [[nodiscard]] bool is_complete() const { return last_sequence_ && comes_after(base_, *last_sequence_); }
    [[nodiscard]] std::uint32_t next_needed() const { return base_; }

  private:
    bool add_packet(std::uint32_t sequence, std::uint32_t serial, Time arrived, SerialGap gap);
    void pass_complete_part();

    std::uint32_t base_ = 1;     ///< The first packet that is missing.
    std::vector<bool> present_;  ///< From base_ on; it ends with the highest packet seen.
    std::optional<std::uint32_t> last_sequence_;
    std::uint32_t serial_of_highest_ = 0;
    std::optional<std::uint32_t> newest_serial_;
    std::optional<Time> last_progress_;
};

}  // namespace rpcscope::correlate

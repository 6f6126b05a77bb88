#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "source/capture/record_reader.h"

namespace rpcscope::source::capture {

struct Segment {
    Interval times;
    std::uint64_t path = 0;      ///< As in Vantage.
    std::uint64_t network = 0;   ///< Likewise.
    std::uint32_t sequence = 0;  ///< Of the first byte of data, so one past a SYN's own.
    std::optional<std::uint32_t> acknowledged;
    bool syn = false;
    bool fin = false;
    bool reset = false;
    bool window_is_full = false;  ///< That of its sender, for the data that runs the other way.
    Payload data;
};

/// Puts one way of a TCP connection in order, and hands each byte to its reader once.
class TcpStream {
  public:
    explicit TcpStream(RecordReader& reader) : reader_(reader) {}

    void add(const Segment& segment);
    void note_acknowledged(std::uint32_t sequence);
    /// Stops waiting for bytes that the receiver has acknowledged: only the capture lost them.
    void skip_acknowledged();
    /// Stops waiting for any byte that is known to have been sent.
    void skip_holes();

    /// Whether this SYN belongs to a later connection between the same ports.
    [[nodiscard]] bool is_superseded_by(const Segment& segment) const {
        return segment.syn && origin_ && *origin_ != segment.sequence;
    }
    /// How far a sequence number lies from the next byte. Empty until the stream has a place.
    [[nodiscard]] std::optional<std::int64_t> distance_to(std::uint32_t sequence) const {
        return origin_ ? std::optional(std::abs(offset_of(sequence) - next_)) : std::nullopt;
    }
    [[nodiscard]] bool has_ended() const { return end_ && next_ >= *end_; }
    /// The memory taken by segments that wait behind a hole.
    [[nodiscard]] std::size_t held_bytes() const { return held_bytes_; }
    /// When the oldest hole showed. Only meaningful while segments are held.
    [[nodiscard]] Time waiting_since() const { return held_.begin()->second.times.last; }

  private:
    /// A place in the stream. Unlike a sequence number it does not wrap.
    using Offset = std::int64_t;

    struct HeldSegment {
        Interval times;
        std::uint32_t length = 0;
        std::vector<std::uint8_t> seen;

        [[nodiscard]] std::size_t cost() const { return sizeof *this + seen.size(); }
    };

    [[nodiscard]] Offset offset_of(std::uint32_t sequence) const;
    void rejoin_at(std::uint32_t sequence);
    [[nodiscard]] bool is_retransmission(Offset offset, const Segment& segment) const;
    void hold(Offset offset, const Segment& segment);
    void deliver(Offset offset, const Payload& data, const Interval& times);
    void deliver_held();
    void skip_to(Offset target);

    RecordReader& reader_;
    std::optional<std::uint32_t> origin_;  ///< The sequence number of offset 0.
    Offset next_ = 0;
    Offset acknowledged_ = 0;
    std::optional<Offset> end_;
    std::uint64_t path_ = 0;  ///< Where the latest new bytes were seen.
    std::multimap<Offset, HeldSegment> held_;
    std::size_t held_bytes_ = 0;
};

}  // namespace rpcscope::source::capture

#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "bpf/framer.h"
#include "source/capture/messages.h"

namespace rpcscope::source::capture {

/// Finds the ONC RPC records in one way of a TCP connection, with the framer that the probes use.
class RecordReader {
  public:
    RecordReader(const Route& route, Timeline& timeline, Messages& messages)
        : route_(route), timeline_(timeline), messages_(messages) {}

    /// The reader of the other way. It must be set before anything is read.
    void set_opposite(const RecordReader& opposite) { opposite_ = &opposite; }

    void start_of_stream() { framer_start_of_stream(&framer_); }
    /// The stream's next bytes, which one packet carried.
    void read(const Payload& bytes, const Interval& times);
    /// Tells of a message that has begun. It comes after all the bytes at hand, since a later part of the
    /// message may have been the first to arrive.
    void announce_unfinished();
    /// The stream's next bytes are in no packet of the capture.
    void pass_missing(std::uint64_t bytes);
    void note_full_window() { window_filled_at_ = window_filled_at_.value_or(times_.last); }
    /// What follows does not continue what went before.
    void lose_place();
    /// Counts the last bytes, if they were too few to tell whether they are RPC.
    void finish();
    void report_retransmission() const;
    /// Tells the socket of the calls that run this way, if any did, that it is closing or destroyed.
    void report_end(ConnectionEvent::Kind kind) const;

    [[nodiscard]] const Route& route() const { return route_; }
    [[nodiscard]] bool carries_rpc() const { return usual_direction_.has_value(); }
    [[nodiscard]] bool in_message() const { return framer_in_message(&framer_) && framer_.checked != 0; }
    [[nodiscard]] bool looks_like_tls() const { return looks_like_tls_; }
    [[nodiscard]] std::uint64_t undecoded_bytes() const { return undecoded_bytes_; }

  private:
    void consume(chunk piece, const std::optional<Interval>& times);
    void accept_cut_header();
    void search(chunk& piece);
    [[nodiscard]] std::size_t find_record_start(std::span<const std::uint8_t> bytes) const;
    void emit_record(RpcMessage::Progress progress);
    void count_undecoded(std::uint64_t bytes);
    void report_gap() const;
    void emit(ConnectionEvent::Kind kind, Direction direction) const;

    Route route_;
    const RecordReader* opposite_ = nullptr;
    Timeline& timeline_;
    Messages& messages_;
    framer framer_{};
    std::array<std::uint8_t, HEAD_ROOM> head_{};
    Interval times_;
    bool announced_ = false;
    std::optional<Time> window_filled_at_;      ///< For the first time since the message began.
    std::optional<Direction> usual_direction_;  ///< That of the first message.
    bool carries_calls_ = false;
    bool looks_like_tls_ = false;
    std::uint64_t undecoded_bytes_ = 0;
};

}  // namespace rpcscope::source::capture

#pragma once

#include <array>

#include "source/capture/tcp_stream.h"

namespace rpcscope::source::capture {

/// Both ways of one TCP connection.
class TcpConnection {
  public:
    /// `route` is that of the first packet seen.
    TcpConnection(const Route& route, Timeline& timeline, Messages& messages);
    /// Its parts refer to each other.
    TcpConnection(const TcpConnection&) = delete;
    TcpConnection& operator=(const TcpConnection&) = delete;

    void add(const Endpoint& sender, const Segment& segment);
    /// Gives up on the holes that will not be filled.
    void skip_stale_holes();
    void skip_holes();
    /// Reports what was left over. Unless it is `gone`, the capture ended first and its calls stay open.
    void finish(bool gone);

    [[nodiscard]] bool is_superseded_by(const Endpoint& sender, const Segment& segment) const {
        return streams_[side_of(sender)].is_superseded_by(segment);
    }
    /// How far the segment's numbers lie from this connection's. Empty if there are none to compare.
    [[nodiscard]] std::optional<std::int64_t> distance_to(const Endpoint& sender,
                                                          const Segment& segment) const;
    [[nodiscard]] bool is_in(std::uint64_t network) const {
        return network == 0 ? networks_[0] == 0 && networks_[1] == 0
                            : networks_[0] == network || networks_[1] == network;
    }
    [[nodiscard]] std::size_t held_bytes() const {
        return streams_[0].held_bytes() + streams_[1].held_bytes();
    }
    [[nodiscard]] bool is_closed() const { return closed_; }
    [[nodiscard]] bool carries_rpc() const { return readers_[0].carries_rpc() || readers_[1].carries_rpc(); }
    [[nodiscard]] Time last_activity() const { return last_heard_; }
    [[nodiscard]] const Route& route() const { return readers_[0].route(); }
    [[nodiscard]] SocketId id() const { return route().senders_calls; }

  private:
    [[nodiscard]] std::size_t side_of(const Endpoint& sender) const {
        return sender == readers_[0].route().sender ? 0 : 1;
    }
    void close();
    void report_undecoded() const;

    Timeline& timeline_;
    std::array<RecordReader, 2> readers_;
    std::array<TcpStream, 2> streams_;
    std::array<std::uint64_t, 2> networks_{};  ///< The tunnel that each way was last seen in, if any.
    Time last_heard_{};
    bool closed_ = false;
};

}  // namespace rpcscope::source::capture

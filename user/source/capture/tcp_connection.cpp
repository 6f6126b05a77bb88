#include "source/capture/tcp_connection.h"

namespace rpcscope::source::capture {
namespace {

/// For a capture of one way only, where no acknowledgement tells that a hole is the capture's own.
constexpr Duration longest_hole = std::chrono::seconds(30);

Route reversed(const Route& route) {
    return {route.receiver, route.sender, route.receivers_calls, route.senders_calls};
}

}  // namespace

TcpConnection::TcpConnection(const Route& route, Timeline& timeline, Messages& messages)
    : timeline_(timeline),
      readers_{RecordReader(route, timeline, messages), RecordReader(reversed(route), timeline, messages)},
      streams_{TcpStream(readers_[0]), TcpStream(readers_[1])} {
    readers_[0].set_opposite(readers_[1]);
    readers_[1].set_opposite(readers_[0]);
}

void TcpConnection::add(const Endpoint& sender, const Segment& segment) {
    const std::size_t side = side_of(sender);
    TcpStream& stream = streams_[side];
    TcpStream& opposite = streams_[1 - side];
    last_heard_ = timeline_.now();
    if (segment.network != 0) networks_[side] = segment.network;
    if (segment.reset) {
        skip_holes();
        return close();
    }
    if (segment.acknowledged) opposite.note_acknowledged(*segment.acknowledged);
    if (segment.window_is_full) readers_[1 - side].note_full_window();
    // This may be the reply to a call that waits behind a hole. A bare ACK is given time instead, since a
    // mirror port can show it before the data.
    if (segment.data.length > 0 || segment.fin) opposite.skip_acknowledged();
    stream.add(segment);
    if (stream.has_ended() || opposite.has_ended()) close();
}

std::optional<std::int64_t> TcpConnection::distance_to(const Endpoint& sender, const Segment& segment) const {
    const std::size_t side = side_of(sender);
    if (streams_[side].is_superseded_by(segment)) return std::nullopt;
    return std::max(
        streams_[side].distance_to(segment.sequence),
        segment.acknowledged ? streams_[1 - side].distance_to(*segment.acknowledged) : std::nullopt);
}

void TcpConnection::close() {
    if (std::exchange(closed_, true)) return;
    for (const RecordReader& reader : readers_) reader.report_end(ConnectionEvent::Kind::closing);
}

void TcpConnection::skip_stale_holes() {
    for (TcpStream& stream : streams_) {
        if (stream.held_bytes() > 0) stream.skip_acknowledged();
        if (stream.held_bytes() > 0 && timeline_.now() - stream.waiting_since() > longest_hole) {
            stream.skip_holes();
        }
    }
}

void TcpConnection::skip_holes() {
    for (TcpStream& stream : streams_) stream.skip_holes();
}

void TcpConnection::finish(bool gone) {
    skip_holes();
    for (RecordReader& reader : readers_) reader.finish();
    if (gone || closed_) {
        for (const RecordReader& reader : readers_) {
            if (reader.in_message()) timeline_.count(Miss::incomplete_messages);
            reader.report_end(ConnectionEvent::Kind::destroyed);
        }
    }
    report_undecoded();
}

void TcpConnection::report_undecoded() const {
    const std::uint64_t bytes = readers_[0].undecoded_bytes() + readers_[1].undecoded_bytes();
    const bool tls = readers_[0].looks_like_tls() && readers_[1].looks_like_tls();
    // A connection that starts TLS does so with an RPC in the clear (RFC 9289).
    if (bytes == 0 || (carries_rpc() && !tls)) return;
    timeline_.emit(
        SocketUndecoded{timeline_.now(), 0, readers_[0].route().flow(Direction::inbound), bytes, tls});
}

}  // namespace rpcscope::source::capture

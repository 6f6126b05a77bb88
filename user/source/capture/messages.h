#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "source/capture/packet.h"
#include "source/capture/timeline.h"
#include "source/rpc_decoder.h"

namespace rpcscope::source::capture {

/// One way of a TCP connection. The calls that run each way have a socket of their own.
struct Route {
    Endpoint sender;
    Endpoint receiver;
    SocketId senders_calls = 0;
    SocketId receivers_calls = 0;

    /// As the server of the calls that run this way, or of those that are answered this way, sees it.
    [[nodiscard]] Flow flow(Direction direction) const {
        return direction == Direction::inbound ? Flow{senders_calls, receiver, sender, Transport::tcp}
                                               : Flow{receivers_calls, sender, receiver, Transport::tcp};
    }
};

/// An ONC RPC message in a stream, or as much of it as has passed.
struct Record {
    std::span<const std::uint8_t> head;
    std::uint64_t bytes = 0;
    Interval times;
    RpcMessage::Progress progress = RpcMessage::Progress::whole;
    bool anchored = false;
    std::optional<Time> window_filled_at;
};

/// Decodes messages and emits them as their server would see them: calls inbound, replies outbound.
class Messages {
  public:
    explicit Messages(Timeline& timeline) : timeline_(timeline) {}

    /// Which way the record runs for its server. Empty if it is malformed.
    std::optional<Direction> on_record(const Route& route, const Record& record);
    void on_datagram(const IpPacket& packet);

    [[nodiscard]] bool found_any() const { return found_any_; }

  private:
    bool on_rpc_datagram(const IpPacket& packet, const Payload& body);
    bool on_rx_datagram(const IpPacket& packet, const Payload& body);
    void emit(const Event& event);

    Timeline& timeline_;
    RpcDecoder rpc_;
    bool found_any_ = false;
};

}  // namespace rpcscope::source::capture

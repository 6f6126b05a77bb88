#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "bpf/recognise.h"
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

using CheckedHead = std::array<std::uint8_t, RPC_CHECKED_BYTES>;

/// The start of an ONC RPC header, with zeros for the rest, which pass every check. Empty if it is no header,
/// or stops before the version of a call's program or the word that says whether a reply was accepted.
std::optional<CheckedHead> completed_header(std::span<const std::uint8_t> start);

/// Decodes messages and emits them as their server would see them: calls inbound, replies outbound.
class Messages {
  public:
    explicit Messages(Timeline& timeline) : timeline_(timeline) {}

    /// Which way the record runs for its server. Empty if it is malformed.
    std::optional<Direction> on_record(const Route& route, const Record& record);
    /// False if it is neither ONC RPC nor Rx. The packet must show its UDP header.
    bool on_datagram(const IpPacket& packet);

    [[nodiscard]] bool found_any() const { return found_any_; }
    /// Clauses for a warning, on what the snap length hid of the messages that were found.
    [[nodiscard]] std::string what_was_cut() const;

  private:
    bool decode(std::span<const std::uint8_t> head, std::uint64_t bytes, RpcMessage& message);
    void count_cut(const RpcMessage& message);
    bool on_rpc_datagram(const IpPacket& packet, const Payload& body);
    bool on_rx_datagram(const IpPacket& packet, const Payload& body);
    void emit(const Event& event);

    Timeline& timeline_;
    RpcDecoder rpc_;
    bool found_any_ = false;
    std::uint64_t calls_without_procedure_ = 0;
    std::uint64_t calls_without_details_ = 0;
    std::uint64_t replies_without_status_ = 0;
};

}  // namespace rpcscope::source::capture

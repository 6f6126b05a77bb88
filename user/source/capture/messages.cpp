#include "source/capture/messages.h"

#include "base/hash.h"
#include "bpf/framer.h"
#include "protocol/rx/rx.h"
#include "source/rx_decoder.h"

namespace rpcscope::source::capture {
namespace {

constexpr std::uint32_t udp_header_bytes = 8;
// Sets these apart from the sockets of TCP connections, which are counted from 1.
constexpr SocketId datagram_socket = SocketId{1} << 63;

Transfer transfer_of(const Flow& flow, Direction direction, std::uint64_t bytes, const Interval& times) {
    return {.flow = flow,
            .direction = direction,
            .bytes = bytes,
            .first_arrived = times.first,
            .last_arrived = times.last,
            .first_entered = times.first,
            .first_returned = times.first,
            .last_entered = times.last,
            .last_returned = times.last};
}

Transfer datagram_transfer(const IpPacket& packet, const Payload& body, Direction direction) {
    const bool inbound = direction == Direction::inbound;
    const Endpoint server = inbound ? packet.receiver() : packet.sender();
    const Flow flow{stable_hash(server) | datagram_socket, server,
                    inbound ? packet.sender() : packet.receiver(), Transport::udp};
    return transfer_of(flow, direction, body.length, packet.times);
}

}  // namespace

std::optional<Direction> Messages::on_record(const Route& route, const Record& record) {
    // The decoder knows a back channel by calls that run against the others on one socket, so it is shown the
    // whole connection from one end.
    const Direction from_one_end =
        route.senders_calls < route.receivers_calls ? Direction::inbound : Direction::outbound;
    RpcMessage message{.time = timeline_.now(),
                       .transfer = {.flow = route.flow(from_one_end), .direction = from_one_end},
                       .progress = record.progress,
                       .anchored = record.anchored};
    if (!rpc_.decode(record.head, message)) {
        timeline_.count(Miss::malformed_packets);
        return std::nullopt;
    }
    const Direction direction =
        std::holds_alternative<RpcCallHeader>(message.header) ? Direction::inbound : Direction::outbound;
    message.transfer = transfer_of(route.flow(direction), direction, record.bytes, record.times);
    if (record.window_filled_at) message.transfer.last_arrived = record.window_filled_at;
    emit(message);
    return direction;
}

void Messages::on_datagram(const IpPacket& packet) {
    if (!packet.payload.shows(udp_header_bytes)) return timeline_.count(Miss::malformed_packets);
    const Payload body = packet.payload.after(udp_header_bytes);
    if (!on_rpc_datagram(packet, body) && !on_rx_datagram(packet, body)) {
        timeline_.count(Miss::undecoded_bytes, body.length);
    }
}

bool Messages::on_rpc_datagram(const IpPacket& packet, const Payload& body) {
    const auto head = body.first(HEAD_BYTES).seen;
    const bool is_call = is_rpc_call(head.data(), head.size());
    if (!is_call && !is_rpc_reply(head.data(), head.size())) return false;
    const Transfer transfer =
        datagram_transfer(packet, body, is_call ? Direction::inbound : Direction::outbound);
    RpcMessage message{.time = timeline_.now(), .transfer = transfer};
    // A server with several addresses can answer from another than the one that was called.
    message.transfer.flow.socket = 0;
    if (!rpc_.decode(head, message)) return false;
    message.transfer = transfer;
    emit(message);
    return true;
}

bool Messages::on_rx_datagram(const IpPacket& packet, const Payload& body) {
    const auto head = body.first(HEAD_BYTES).seen;
    if (!is_rx_packet(head.data(), head.size())) return false;
    const std::size_t jumbo_header = last_jumbo_header_offset(body.length);
    const std::uint8_t jumbo_flags =
        jumbo_header != 0 && body.shows(jumbo_header + 1) ? body.seen[jumbo_header] : 0;
    auto message = decode_rx_message(head, jumbo_flags, datagram_transfer(packet, body, Direction::inbound));
    if (!message) return protocol::rx::is_ignored(head);
    if (!message->packet.from_client)
        message->transfer = datagram_transfer(packet, body, Direction::outbound);
    Flow& flow = message->transfer.flow;
    // A server with several addresses can answer from another than the one that was called.
    if (message->packet.may_change_address()) flow.socket = datagram_socket | flow.local.port;
    message->time = timeline_.now();
    emit(*message);
    return true;
}

void Messages::emit(const Event& event) {
    found_any_ = true;
    timeline_.emit(event);
}

}  // namespace rpcscope::source::capture

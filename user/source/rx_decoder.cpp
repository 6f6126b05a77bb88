#include "source/rx_decoder.h"

#include "protocol/rx/rx.h"

namespace rpcscope::source {

std::optional<RxMessage> decode_rx_message(std::span<const std::uint8_t> head, std::uint8_t last_jumbo_flags,
                                           const Transfer& transfer) {
    const Flow& flow = transfer.flow;
    const bool inbound = transfer.direction == Direction::inbound;
    const auto packet =
        protocol::rx::decode({.head = head,
                              .length = static_cast<std::uint32_t>(transfer.bytes),
                              .last_jumbo_flags = last_jumbo_flags,
                              .source_port = inbound ? flow.peer.port : flow.local.port,
                              .destination_port = inbound ? flow.local.port : flow.peer.port});
    if (!packet) return std::nullopt;
    const auto* data = std::get_if<RxData>(&packet->body);
    return RxMessage{transfer.place_in_stream(), transfer, *packet,
                     data != nullptr && protocol::rx::is_known_service(data->procedure.program)};
}

std::optional<RxMessage> decode_unsealed_message(std::span<const std::uint8_t> wire_header,
                                                 std::span<const std::uint8_t> request, std::uint32_t pid,
                                                 std::uint32_t tid, Time time) {
    const auto packet = protocol::rx::decode_unsealed(wire_header, request);
    if (!packet) return std::nullopt;
    // Inbound, it would count as a read from a socket.
    const Transfer transfer{.pid = pid,
                            .tid = tid,
                            .direction = Direction::outbound,
                            .first_entered = time,
                            .first_returned = time,
                            .last_entered = time,
                            .last_returned = time};
    return RxMessage{time, transfer, *packet};
}

}  // namespace rpcscope::source

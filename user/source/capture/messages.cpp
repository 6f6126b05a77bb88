#include "source/capture/messages.h"

#include <fmt/core.h>

#include <array>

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

std::optional<CheckedHead> completed_header(std::span<const std::uint8_t> start) {
    constexpr std::size_t least_of_call = 20;
    constexpr std::size_t least_of_reply = 12;
    CheckedHead head{};
    std::copy_n(start.begin(), std::min(start.size(), head.size()), head.begin());
    const bool is_header = (start.size() >= least_of_call && is_rpc_call(head.data(), head.size())) ||
                           (start.size() >= least_of_reply && is_rpc_reply(head.data(), head.size()));
    return is_header ? std::optional(head) : std::nullopt;
}

std::optional<Direction> Messages::on_record(const Route& route, const Record& record) {
    // The decoder knows a back channel by calls that run against the others on one socket, so it is shown the
    // whole connection from one end.
    const Direction from_one_end =
        route.senders_calls < route.receivers_calls ? Direction::inbound : Direction::outbound;
    RpcMessage message{.time = timeline_.now(),
                       .transfer = {.flow = route.flow(from_one_end), .direction = from_one_end},
                       .progress = record.progress,
                       .anchored = record.anchored};
    if (!decode(record.head, record.bytes, message)) {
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

bool Messages::decode(std::span<const std::uint8_t> head, std::uint64_t bytes, RpcMessage& message) {
    constexpr std::size_t procedure_offset = 20;
    const bool is_cut = head.size() < std::min<std::uint64_t>(bytes, HEAD_BYTES);
    if (!rpc_.decode(head, message)) {
        if (!is_cut || head.size() < procedure_offset) return false;
        // The longer link header of `tcpdump -i any -s 96` leaves no room for the procedure.
        std::array<std::uint8_t, procedure_offset + 4> filled{};
        filled.fill(0xff);
        std::copy_n(head.begin(), procedure_offset, filled.begin());
        if (!rpc_.decode(filled, message)) return false;
        if (auto* call = std::get_if<RpcCallHeader>(&message.header))
            call->procedure.form = Procedure::Form::unseen;
    }
    if (is_cut && message.progress != RpcMessage::Progress::finished) count_cut(message);
    return true;
}

void Messages::count_cut(const RpcMessage& message) {
    if (const auto* call = std::get_if<RpcCallHeader>(&message.header)) {
        if (call->procedure.form == Procedure::Form::unseen) ++calls_without_procedure_;
        if (!call->file_handle_hash || call->procedure.operation == Procedure::truncated_operation)
            ++calls_without_details_;
    } else if (std::get<RpcReplyHeader>(message.header).status.table == Status::Table::unknown) {
        ++replies_without_status_;
    }
}

std::string Messages::what_was_cut() const {
    std::string clauses;
    if (calls_without_procedure_ > 0)
        clauses += fmt::format("; calls whose procedure is unknown: {}", calls_without_procedure_);
    if (calls_without_details_ > 0) {
        clauses += fmt::format("; calls that may lack their user, file or NFSv4 operation: {}",
                               calls_without_details_);
    }
    if (replies_without_status_ > 0) {
        clauses += fmt::format("; replies whose status is unknown, so that an error is not counted: {}",
                               replies_without_status_);
    }
    return clauses;
}

bool Messages::on_datagram(const IpPacket& packet) {
    const Payload body = packet.payload.after(udp_header_bytes);
    if (on_rpc_datagram(packet, body) || on_rx_datagram(packet, body)) return true;
    timeline_.count(Miss::undecoded_bytes, body.length);
    return false;
}

bool Messages::on_rpc_datagram(const IpPacket& packet, const Payload& body) {
    const auto head = body.first(HEAD_BYTES).seen;
    const auto checked = completed_header(head);
    const std::uint32_t length = std::min<std::uint32_t>(body.length, RPC_CHECKED_BYTES);
    if (!checked) return false;
    const bool is_call = is_rpc_call(checked->data(), length);
    if (!is_call && !is_rpc_reply(checked->data(), length)) return false;
    const Transfer transfer =
        datagram_transfer(packet, body, is_call ? Direction::inbound : Direction::outbound);
    RpcMessage message{.time = timeline_.now(), .transfer = transfer};
    // A server with several addresses can answer from another than the one that was called.
    message.transfer.flow.socket = 0;
    if (!decode(head, body.length, message)) return false;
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

#include "source/live/traffic_decoder.h"

#include "base/hash.h"
#include "protocol/rx/rx.h"
#include "source/live/clock.h"
#include "source/rx_decoder.h"

namespace rpcscope::source {
namespace {

Flow flow_of(SocketId socket, const socket_addresses& addresses, bool is_udp) {
    return {socket,
            {Address::from_ipv6(addresses.local), addresses.local_port},
            {Address::from_ipv6(addresses.peer), addresses.peer_port},
            is_udp ? Transport::udp : Transport::tcp};
}

Flow flow_of(const socket_summary& socket) {
    return flow_of(socket.socket, socket.addresses, socket.is_udp != 0);
}

std::uint64_t prefix_hash(const std::uint8_t* payload) {
    return hash_bytes(std::as_bytes(std::span(payload, DATAGRAM_PREFIX_BYTES)));
}

bool has(const message_record& record, message_flag flag) {
    return (record.flags & flag) != 0;
}

RpcMessage::Progress progress_of(const message_record& record) {
    if (has(record, MESSAGE_UNFINISHED)) return RpcMessage::Progress::begun;
    return has(record, MESSAGE_ANNOUNCED) ? RpcMessage::Progress::finished : RpcMessage::Progress::whole;
}

ConnectionEvent::Kind connection_event_kind(std::uint8_t record_kind) {
    switch (record_kind) {
        case RECORD_SEND_STALLED: return ConnectionEvent::Kind::send_stalled;
        case RECORD_SEND_DRAINED: return ConnectionEvent::Kind::drained;
        case RECORD_SEND_RESUMED: return ConnectionEvent::Kind::resumed;
        case RECORD_STREAM_GAP: return ConnectionEvent::Kind::gap;
        case RECORD_RETRANSMIT: return ConnectionEvent::Kind::retransmit;
        case RECORD_SOCKET_CLOSING: return ConnectionEvent::Kind::closing;
        default: return ConnectionEvent::Kind::destroyed;
    }
}

}  // namespace

void TrafficDecoder::on_segment(const segment_record& record) {
    streams_.add(record.kernel_socket,
                 {probe_time(record.header.time), record.first_sequence, record.end_sequence,
                  record.may_fill_hole != 0, record.fills_window != 0});
}

void TrafficDecoder::on_datagram_arrival(const datagram_arrival_record& record) {
    const Flow flow = flow_of(0, record.addresses, true);
    datagrams_.add({record.network_namespace, flow.local.port, flow.peer},
                   {probe_time(record.header.time), flow.local.address, record.bytes,
                    record.has_prefix != 0 ? std::optional(prefix_hash(record.prefix)) : std::nullopt});
}

void TrafficDecoder::join_stream_arrival(const message_record& record, Transfer& transfer) {
    const std::uint64_t key = stable_hash(record.socket, record.first_sequence);
    if (has(record, MESSAGE_ANNOUNCED)) {
        if (const auto* first = unfinished_.find(key)) transfer.first_arrived = *first;
        unfinished_.erase(key);
    } else {
        transfer.first_arrived = streams_.find(record.kernel_socket, record.first_sequence);
    }
    if (has(record, MESSAGE_UNFINISHED)) unfinished_.insert(key, transfer.first_arrived);
    const auto* last = streams_.find_segment(record.kernel_socket, record.last_sequence);
    // If the receiver's own window held the sender up, the delay is not the sender's.
    if (last != nullptr && last->window_reopened <= arrival_of(transfer)) transfer.last_arrived = last->time;
}

void TrafficDecoder::join_datagram_arrival(const message_record& record, Transfer& transfer) {
    const auto arrival = datagrams_.take(
        {record.network_namespace, transfer.flow.local.port, transfer.flow.peer},
        {transfer.last_returned, {}, static_cast<std::uint32_t>(record.bytes), prefix_hash(record.head)},
        has(record, MESSAGE_QUEUE_EMPTY));
    if (!arrival) return;
    transfer.first_arrived = transfer.last_arrived = arrival->time;
    transfer.flow.local.address = arrival->destination;
}

// libtirpc's clients read their replies without asking where they came from.
void TrafficDecoder::find_unnamed_peer(const message_record& record, Transfer& transfer) {
    const std::uint64_t key = stable_hash(record.socket, big_endian_word(record.head));
    if (transfer.direction == Direction::outbound) {
        if (is_rpc_call(record.head, record.head_length)) called_.insert(key, transfer.flow.peer);
    } else if (transfer.flow.peer.port == 0) {
        if (const Endpoint* called = called_.find(key)) transfer.flow.peer = *called;
    }
}

void TrafficDecoder::on_message(const message_record& record) {
    const bool is_udp = record.header.kind != RECORD_STREAM_MESSAGE;
    Transfer transfer{
        .pid = record.header.pid,
        .tid = record.header.tid,
        .flow = flow_of(record.socket, record.addresses, is_udp),
        .direction = has(record, MESSAGE_OUTBOUND) ? Direction::outbound : Direction::inbound,
        .bytes = record.bytes,
        .first_entered = probe_time(record.first_entered),
        .first_returned = probe_time(record.first_returned),
        .last_entered = probe_time(record.last_entered),
        .last_returned = probe_time(record.header.time),
        .last_run_queue = Duration(record.last_run_queue_ns),
    };
    sockets_.touch(record.socket) = {record.kernel_socket, record.receive_buffer};
    if (record.header.kind == RECORD_DATAGRAM) find_unnamed_peer(record, transfer);
    if (transfer.direction == Direction::inbound) {
        is_udp ? join_datagram_arrival(record, transfer) : join_stream_arrival(record, transfer);
    }
    record.header.kind == RECORD_RX_DATAGRAM ? decode_rx(record, transfer) : decode_rpc(record, transfer);
}

void TrafficDecoder::decode_rx(const message_record& record, const Transfer& transfer) {
    const std::span<const std::uint8_t> head(record.head, record.head_length);
    if (const auto message = decode_rx_message(head, record.last_jumbo_flags, transfer)) {
        if (message->known_service) rpc_datagram_sockets_.insert(record.socket, true);
        events_.add(*message);
    } else if (!protocol::rx::is_ignored(head)) {
        events_.add(Missed{transfer.place_in_stream(), Miss::malformed_packets});
    }
}

void TrafficDecoder::decode_rpc(const message_record& record, const Transfer& transfer) {
    const Time time = transfer.place_in_stream();
    if (has(record, MESSAGE_RESYNCED) && !has(record, MESSAGE_ANNOUNCED))
        events_.add(Missed{time, Miss::resyncs});

    RpcMessage message{
        .time = time,
        .transfer = transfer,
        .progress = progress_of(record),
        .anchored = has(record, MESSAGE_ANCHORED),
        .connection_closing = has(record, MESSAGE_SOCKET_CLOSING),
        .round_trip = std::chrono::microseconds(record.round_trip_us),
    };
    if (rpc_.decode({record.head, record.head_length}, message)) {
        if (transfer.flow.transport == Transport::udp) rpc_datagram_sockets_.insert(record.socket, true);
        events_.add(message);
    } else {
        events_.add(Missed{time, Miss::malformed_packets});
    }
}

void TrafficDecoder::on_socket(const socket_record& record) {
    const Time time = probe_time(record.header.time);
    if (record.header.kind == RECORD_SOCKET_DROPPED) {
        return events_.add(ConnectionsDropped{time, ConnectionsDropped::Kind::closed, record.header.pid,
                                              flow_of(record.summary)});
    }
    if (record.summary.carries_rpc != 0 && record.summary.is_udp == 0) {
        // The peer's FIN counts as one.
        const std::uint32_t unread = record.unread_bytes > 1 ? record.unread_bytes : 0;
        events_.add(ConnectionEvent{time, connection_event_kind(record.header.kind), record.header.pid,
                                    record.header.tid, flow_of(record.summary),
                                    record.outbound != 0 ? Direction::outbound : Direction::inbound,
                                    streams_.arrival_of_last(record.kernel_socket, unread)});
    }
    if (record.header.kind != RECORD_SOCKET_DESTROYED) return;
    streams_.forget(record.kernel_socket);
    report_undecoded(record.summary, time);
    if (record.messages_cut_off > 0)
        events_.add(Missed{time, Miss::incomplete_messages, record.messages_cut_off});
}

void TrafficDecoder::complete(SocketState& socket) const {
    const KnownSocket* known = sockets_.find(socket.flow.socket);
    if (known == nullptr) return;
    socket.buffer_bytes = known->receive_buffer;
    if (socket.flow.transport == Transport::tcp)
        socket.unread_since = streams_.arrival_of_last(known->kernel_socket, socket.unread_bytes);
}

void TrafficDecoder::report_undecoded(const socket_summary& socket, Time time) {
    if (socket.undecoded_bytes == 0) return;
    events_.add(Missed{time, Miss::undecoded_bytes, socket.undecoded_bytes});
    // About one random datagram in a thousand passes the probes' sieve for Rx.
    const bool carries_rpc =
        socket.is_udp != 0 ? rpc_datagram_sockets_.find(socket.socket) != nullptr : socket.carries_rpc != 0;
    // A connection that starts TLS does so with an RPC in the clear (RFC 9289).
    if (!carries_rpc || socket.looks_like_tls != 0) {
        events_.add(SocketUndecoded{time, socket.pid, flow_of(socket), socket.undecoded_bytes,
                                    socket.looks_like_tls != 0});
    }
}

}  // namespace rpcscope::source

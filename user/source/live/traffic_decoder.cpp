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

DatagramArrivals::Datagram datagram_read(const message_record& record) {
    const bool is_data = record.head[RX_TYPE_OFFSET] == RX_TYPE_DATA;
    return {.time = probe_time(record.header.time),
            .bytes = static_cast<std::uint32_t>(record.bytes),
            .prefix_hash = prefix_hash(record.head),
            .read_just_before = is_data ? 0 : record.summed_packets,
            .read_just_after = is_data ? record.summed_packets : 0};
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

void add_summed_packets(RxMessage& message, std::uint32_t count) {
    if (auto* data = std::get_if<RxData>(&message.packet.body)) {
        data->packets += count;
        data->bytes *= count + 1;
        data->is_run = true;
    } else if (auto* ack = std::get_if<RxAck>(&message.packet.body)) {
        ack->superseded = count;
        message.transfer.first_entered = message.transfer.last_entered;
        message.transfer.first_returned = message.transfer.last_returned;
    }
}

Direction direction_of(const message_record& record) {
    return has(record, MESSAGE_OUTBOUND) ? Direction::outbound : Direction::inbound;
}

}  // namespace

TrafficDecoder::TrafficDecoder(ReorderBuffer& events, Hooks hooks, FileHandles* file_handles)
    : events_(events), hooks_(hooks), rpc_(file_handles) {
    if (hooks == Hooks::sockets) datagrams_.remember_senders();
}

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

void TrafficDecoder::join_stream_arrival(message_record& record) {
    if (has(record, MESSAGE_OUTBOUND)) return;
    if (record.first_arrived == 0) {
        const std::uint64_t key = stable_hash(record.socket, record.first_sequence);
        if (has(record, MESSAGE_ANNOUNCED)) {
            if (const auto* first = unfinished_.find(key)) record.first_arrived = *first;
            unfinished_.erase(key);
        } else if (const auto first = streams_.find(record.kernel_socket, record.first_sequence)) {
            record.first_arrived = probe_nanoseconds(*first);
        }
        if (has(record, MESSAGE_UNFINISHED)) unfinished_.insert(key, record.first_arrived);
    }
    if (record.last_arrived != 0) return;
    const Time began = probe_time(record.first_arrived != 0 ? record.first_arrived : record.first_returned);
    if (const auto last = streams_.find_end(record.kernel_socket, record.last_sequence, began))
        record.last_arrived = probe_nanoseconds(*last);
}

void TrafficDecoder::join_datagram_arrival(const message_record& record, Transfer& transfer) {
    const auto arrival =
        datagrams_.take({record.network_namespace, transfer.flow.local.port, transfer.flow.peer},
                        datagram_read(record), has(record, MESSAGE_QUEUE_EMPTY));
    if (!arrival) return;
    transfer.first_arrived = transfer.last_arrived = arrival->time;
    transfer.flow.local.address = arrival->destination;
}

bool TrafficDecoder::find_unnamed_peer(message_record& record) {
    socket_addresses& addresses = record.addresses;
    const auto sender = datagrams_.take_sender({record.network_namespace, addresses.local_port},
                                               datagram_read(record), has(record, MESSAGE_QUEUE_EMPTY));
    if (addresses.peer_port != 0) return true;
    if (sender) {
        std::ranges::copy(sender->address.bytes, addresses.peer);
        addresses.peer_port = sender->port;
    }
    if (sender || peers_.name_peer(record) || hooks_ != Hooks::sockets) return true;
    if (!peers_.hold(record)) events_.add(Missed{probe_time(record.header.time), Miss::unreadable_buffers});
    return false;
}

bool TrafficDecoder::must_wait_for_call(const message_record& record) const {
    if (record.header.kind == RECORD_RX_DATAGRAM || big_endian_word(record.head + 4) == 0) return false;
    // The end of a reply must not overtake its beginning.
    if (has(record, MESSAGE_ANNOUNCED) && !early_replies_.empty()) return true;
    return !rpc_.awaits(flow_of(record.socket, record.addresses, record.header.kind == RECORD_DATAGRAM),
                        direction_of(record), big_endian_word(record.head));
}

void TrafficDecoder::on_message(message_record& record) {
    if (record.header.kind != RECORD_STREAM_MESSAGE) {
        if (has(record, MESSAGE_OUTBOUND)) {
            peers_.note_sent(record, [this](const message_record& named) { decode(named); });
        } else if (!find_unnamed_peer(record)) {
            return;
        }
    }
    must_wait_for_call(record) ? append_record(early_replies_, record.header) : decode(record);
}

void TrafficDecoder::complete_until(Time time) {
    constexpr Duration longest_wait_for_answer = std::chrono::milliseconds(40);
    if (const std::uint64_t count = peers_.give_up_before(time - longest_wait_for_answer))
        events_.add(Missed{time - longest_wait_for_answer, Miss::unreadable_buffers, count});
    std::size_t decoded = 0;
    while (decoded < early_replies_.size()) {
        const record_header& reply = record_at(early_replies_, decoded);
        if (probe_time(reply.time) > time) break;
        decode(as<message_record>(reply));
        decoded += reply.size;
    }
    early_replies_.erase(early_replies_.begin(),
                         early_replies_.begin() + static_cast<std::ptrdiff_t>(decoded));
}

void TrafficDecoder::decode(const message_record& record) {
    const bool is_udp = record.header.kind != RECORD_STREAM_MESSAGE;
    Transfer transfer{
        .pid = record.header.pid,
        .tid = record.header.tid,
        .flow = flow_of(record.socket, record.addresses, is_udp),
        .direction = direction_of(record),
        .bytes = record.bytes,
        .first_arrived = probe_time_if_known(record.first_arrived),
        .last_arrived = probe_time_if_known(record.last_arrived),
        .first_entered = probe_time(record.first_entered),
        .first_returned = probe_time(record.first_returned),
        .last_entered = probe_time(record.last_entered),
        .last_returned = probe_time(record.header.time),
        .last_run_queue = Duration(record.last_run_queue_ns),
    };
    sockets_.touch(record.socket) = {record.kernel_socket, record.receive_buffer};
    if (is_udp && transfer.direction == Direction::inbound) join_datagram_arrival(record, transfer);
    record.header.kind == RECORD_RX_DATAGRAM ? decode_rx(record, transfer) : decode_rpc(record, transfer);
}

bool TrafficDecoder::describe(const message_record& call, const message_record& reply, OrdinaryCall& event) {
    sockets_.touch(call.socket) = {call.kernel_socket};
    event.time = probe_time(reply.first_entered);
    event.pid = call.header.pid;
    event.tid = call.header.tid;
    event.flow = flow_of(call.socket, call.addresses, false);
    event.request_bytes = call.bytes;
    event.reply_bytes = reply.bytes;
    event.anchored = has(call, MESSAGE_ANCHORED);
    event.round_trip = std::chrono::microseconds(reply.round_trip_us);
    event.first_arrived = probe_time_if_known(call.first_arrived);
    event.last_arrived = probe_time_if_known(call.last_arrived);
    event.first_read = probe_time(call.first_returned);
    event.last_read = probe_time(call.header.time);
    event.sent = probe_time(reply.header.time);
    event.send_run_queue = Duration(reply.last_run_queue_ns);
    return rpc_.decode({call.head, call.head_length}, {reply.head, reply.head_length}, event);
}

void TrafficDecoder::decode_rx(const message_record& record, const Transfer& transfer) {
    const std::span<const std::uint8_t> head(record.head, record.head_length);
    if (auto message = decode_rx_message(head, record.last_jumbo_flags, transfer)) {
        if (record.summed_packets != 0) add_summed_packets(*message, record.summed_packets);
        if (message->known_service) rpc_datagram_sockets_.insert(record.socket, true);
        events_.add(*message);
    } else if (!protocol::rx::is_ignored(head)) {
        events_.add(Missed{transfer.place_in_stream(), Miss::malformed_packets});
    }
}

void TrafficDecoder::on_unsealed(const unsealed_record& record) {
    const std::span request(record.request, std::min<std::size_t>(record.length, sizeof record.request));
    if (auto message = decode_unsealed_message(record.wire_header, request, record.header.pid,
                                               record.header.tid, probe_time(record.header.time)))
        events_.add(*message);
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
        .bytes_to_come = record.bytes_to_come,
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
        const std::optional<Time> unread_since =
            record.unread_bytes > 1
                ? first_unread(record.kernel_socket, record.unread_sequence, record.unread_arrived)
                : std::nullopt;
        const std::uint16_t further_segments = std::max<std::uint16_t>(record.resent_segments, 1) - 1;
        events_.add(ConnectionEvent{time, connection_event_kind(record.header.kind), record.header.pid,
                                    record.header.tid, flow_of(record.summary),
                                    record.outbound != 0 ? Direction::outbound : Direction::inbound,
                                    unread_since, further_segments});
    }
    if (record.header.kind != RECORD_SOCKET_DESTROYED) return;
    streams_.forget(record.kernel_socket);
    report_undecoded(record.summary, time);
    if (record.messages_cut_off > 0)
        events_.add(Missed{time, Miss::incomplete_messages, record.messages_cut_off});
}

std::optional<Time> TrafficDecoder::first_unread(std::uint64_t kernel_socket, std::uint32_t sequence,
                                                 std::uint64_t kept) const {
    return kept != 0 ? probe_time(kept) : streams_.arrival_from(kernel_socket, sequence);
}

void TrafficDecoder::complete(SocketState& socket, const Probes& probes) const {
    const KnownSocket* known = sockets_.find(socket.flow.socket);
    if (known == nullptr) return;
    socket.buffer_bytes = known->receive_buffer;
    if (socket.flow.transport != Transport::tcp || socket.unread_bytes == 0) return;
    const std::optional<connection> state = probes.find_connection(known->kernel_socket);
    if (!state || state->summary.socket != socket.flow.socket || state->streams[0].started == 0) return;
    const std::uint32_t sequence = state->streams[0].next_sequence;
    socket.unread_since = first_unread(known->kernel_socket, sequence, kept_arrival(&state->kept, sequence));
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
                                    socket.looks_like_tls != 0, socket.is_multipath != 0});
    }
}

}  // namespace rpcscope::source

// Finds the messages in the bytes of one read or write.
#include "transfer.h"

// A reply's status is near its start, and what follows is often file data.
#define REPLY_HEAD_BYTES 256
// The Rx header, the opcode and the first arguments.
#define RX_DATA_HEAD_BYTES 96

struct user_sockaddr_layout {
    __u16 family;
    __be16 port;
    __be32 ipv4;
};

__noinline int is_record_in_scratch(__u32 offset) {
    struct transfer* transfer = current_transfer();
    __u64 bounded = offset;
    HIDE_FROM_OPTIMISER(bounded);
    if (!transfer || bounded >= HEAD_BYTES) return 0;
    return is_whole_record_start(transfer->record.head + bounded, transfer->chunk.expect_replies);
}

__noinline int find_record_in_scratch(__u32 offsets) {
    struct transfer* transfer = current_transfer();
    if (!transfer) return (int)offsets;
    for (__u32 offset = 0; offset < HEAD_BYTES && offset < offsets; ++offset) {
        if (transfer->record.head[offset] == LAST_FRAGMENT >> 24 && is_record_in_scratch(offset)) {
            return (int)offset;
        }
    }
    return (int)offsets;
}

static __always_inline void emit_message(struct transfer* transfer, enum record_kind kind, __u64 head_length,
                                         bool begins_call) {
    HIDE_FROM_OPTIMISER(head_length);
    if (head_length > HEAD_BYTES) return;
    ++transfer->messages_found;
    transfer->began_call |= begins_call;
    transfer->record.head_length = head_length;
    const bool is_traced = emit_to_journal(transfer->journal, &transfer->record.header,
                                           __builtin_offsetof(struct message_record, head) + head_length,
                                           kind, transfer->returned_at);
    struct meter* meter = begins_call && (!is_traced || settings.meters) ? own_meter() : NULL;
    if (meter && is_traced) ++meter->traced_calls;
    if (meter && !is_traced) ++meter->untraced_calls;
}

// Makes the segment with this byte the stream's latest, if the probes kept it, and drops those before it.
__noinline int take_kept_segment(__u32 sequence) {
    struct transfer* transfer = current_transfer();
    if (!transfer) return 0;
    const __u64 key = transfer->record.kernel_socket;
    struct connection* connection = bpf_map_lookup_elem(&connections, &key);
    if (!connection) return 0;
    struct kept_segments* kept = &connection->kept;
    const __u32 number = first_unread_segment(kept, sequence);
    kept->dropped = number;
    transfer->stream.latest_segment = kept->ring[number % MOST_KEPT_SEGMENTS];
    // An old one would seem to hold new bytes once the sequence numbers have wrapped.
    if (number == kept->added)
        __builtin_memset(&transfer->stream.latest_segment, 0, sizeof(struct kept_segment));
    return 0;
}

// 0 if only the tracer can know.
static __always_inline __u64 arrival_of_byte(struct transfer* transfer, __u32 sequence) {
    if (transfer->socket_flags & MESSAGE_OUTBOUND) return 0;
    const struct kept_segment* segment = &transfer->stream.latest_segment;
    if (!segment_holds(segment, sequence)) take_kept_segment(sequence);
    return segment_holds(segment, sequence) ? segment->time : 0;
}

static __always_inline __u64 useful_head_length(const __u8* head, __u64 length) {
    return big_endian_word(head + 4) == 0 ? length : smaller(length, REPLY_HEAD_BYTES);
}

__noinline int emit_stream_message(__u32 flags) {
    struct transfer* transfer = current_transfer();
    if (!transfer) return 0;
    const struct stream* stream = &transfer->stream;
    struct message_record* record = &transfer->record;
    record->first_entered = stream->first_entered;
    record->first_returned = stream->first_returned;
    record->first_sequence = stream->first_sequence;
    record->last_sequence = transfer->sequence - 1;
    record->first_arrived = stream->first_arrived;
    record->last_arrived = arrival_of_byte(transfer, record->last_sequence);
    record->bytes = stream->framer.message_bytes;
    record->bytes_to_come = stream->framer.mark & LAST_FRAGMENT ? stream->framer.remaining : 0;
    // A send ends a call, and the tracer must get the reads whose arrivals it has in their order.
    if (!record->first_arrived || !record->last_arrived) transfer->needs_flush = 1;
    record->flags = transfer->socket_flags | flags | stream->announced * MESSAGE_ANNOUNCED |
                    stream->framer.anchored * MESSAGE_ANCHORED | stream->framer.resynced * MESSAGE_RESYNCED;
    emit_message(transfer, RECORD_STREAM_MESSAGE,
                 useful_head_length(record->head, stream->framer.head_length),
                 !stream->announced && big_endian_word(record->head + 4) == 0);
    return 0;
}

static __always_inline void step_stream(struct transfer* transfer) {
    struct stream* stream = &transfer->stream;
    if (stream->framer.state == FRAMER_BETWEEN) {
        framer_begin_message(&stream->framer);
        stream->first_entered = transfer->record.last_entered;
        stream->first_returned = transfer->returned_at;
        stream->first_sequence = transfer->sequence;
        stream->first_arrived = arrival_of_byte(transfer, transfer->sequence);
        stream->announced = 0;
    }
    const __u64 length_before = transfer->chunk.length;
    const enum framer_step step = framer_step(&stream->framer, &transfer->chunk, transfer->record.head);
    transfer->sequence += length_before - transfer->chunk.length;
    if (step == STEP_MESSAGE_ENDED) {
        emit_stream_message(0);
    } else if (stream->framer.state == FRAMER_LOST) {
        if (step == STEP_PLACE_LOST) transfer->place_lost = 1;
        if (is_tls_record(stream->framer.mark)) transfer->saw_tls = 1;
    }
}

static __always_inline void step_datagram(struct transfer* transfer) {
    struct message_record* record = &transfer->record;
    struct chunk* chunk = &transfer->chunk;
    const __u64 offset = transfer->datagram_offset;
    if (offset == record->head_length && offset < HEAD_BYTES) {
        const __u64 wanted = smaller(chunk->length, HEAD_BYTES - offset);
        if (chunk_copy(chunk, record->head, offset, wanted)) record->head_length += wanted;
    }
    const __u64 jumbo_header = last_jumbo_header_offset(record->bytes);
    if (jumbo_header != 0 && jumbo_header - offset < chunk->length && !chunk->opaque) {
        bpf_probe_read_user(&record->last_jumbo_flags, 1,
                            (const void*)chunk->address + (jumbo_header - offset));
    }
    transfer->datagram_offset += chunk->length;
    chunk_advance(chunk, chunk->length);
}

static __always_inline void read_peer_name(struct socket_addresses* addresses, __u64 name) {
    struct user_sockaddr_layout peer;
    if (bpf_probe_read_user(&peer, sizeof peer, (const void*)name) != 0) return;
    if (peer.family == AF_INET) {
        map_ipv4(addresses->peer, peer.ipv4);
    } else if (peer.family != AF_INET6 || bpf_probe_read_user(addresses->peer, sizeof addresses->peer,
                                                              (const void*)name + sizeof peer)) {
        return;
    }
    addresses->peer_port = bpf_ntohs(peer.port);
}

__noinline int end_datagram(void) {
    struct transfer* transfer = current_transfer();
    if (!transfer) return 0;
    struct message_record* record = &transfer->record;
    transfer->in_datagram = 0;
    const bool is_rpc =
        is_rpc_call(record->head, record->head_length) || is_rpc_reply(record->head, record->head_length);
    if (!is_rpc && !is_rx_packet(record->head, record->head_length)) {
        transfer->chunk.skipped += record->bytes;
        return 0;
    }
    record->addresses = transfer->socket_addresses;
    if (transfer->peer_name) read_peer_name(&record->addresses, transfer->peer_name);
    record->first_entered = record->last_entered;
    record->first_returned = transfer->returned_at;
    record->flags = transfer->socket_flags | MESSAGE_ANCHORED;
    if (transfer->mmsghdrs_left > 0) record->flags &= ~MESSAGE_QUEUE_EMPTY;
    if (is_rpc) {
        transfer->needs_flush = 1;
        emit_message(transfer, RECORD_DATAGRAM, useful_head_length(record->head, record->head_length),
                     big_endian_word(record->head + 4) == 0);
        return 0;
    }
    transfer->read_rx = !(record->flags & MESSAGE_OUTBOUND);
    if (transfer->by_rx_listener && sum_rx_packet()) return 0;
    const bool is_data = record->head[RX_TYPE_OFFSET] == RX_TYPE_DATA;
    emit_message(transfer, RECORD_RX_DATAGRAM,
                 smaller(record->head_length, is_data ? RX_DATA_HEAD_BYTES : HEAD_BYTES),
                 is_data && is_first_rx_request_packet(record->head));
    return 0;
}

static __always_inline void next_iovec(struct transfer* transfer) {
    struct chunk* chunk = &transfer->chunk;
    struct user_iovec iovec = {.length = transfer->bytes_left};
    // Without iovecs the rest cannot be seen, as when MSG_TRUNC discards it.
    chunk->opaque = transfer->iovecs_left == 0;
    if (!chunk->opaque) {
        if (bpf_probe_read_user(&iovec, sizeof iovec, (const void*)transfer->next_iovec) != 0) {
            iovec.length = transfer->bytes_left;
            chunk->opaque = 1;
            chunk->unreadable = 1;
        }
        transfer->next_iovec += sizeof iovec;
        --transfer->iovecs_left;
    }
    chunk->address = iovec.base;
    chunk->length = smaller(iovec.length, transfer->bytes_left);
    transfer->bytes_left -= chunk->length;
}

static __always_inline void next_mmsghdr(struct transfer* transfer) {
    struct user_mmsghdr_layout message;
    if (bpf_probe_read_user(&message, sizeof message, (const void*)transfer->next_mmsghdr) != 0) {
        transfer->chunk.unreadable = 1;
        transfer->mmsghdrs_left = 0;
        return;
    }
    transfer->next_mmsghdr += sizeof message;
    --transfer->mmsghdrs_left;
    begin_buffer(transfer, message.bytes);
    use_msghdr(transfer, &message.header);
}

// Returns 1 when the transfer is used up.
__noinline int step_transfer(void) {
    struct transfer* transfer = current_transfer();
    if (!transfer) return 1;
    if (transfer->chunk.length == 0 && transfer->bytes_left > 0) next_iovec(transfer);
    if (transfer->chunk.length > 0) transfer->is_udp ? step_datagram(transfer) : step_stream(transfer);
    if (transfer->chunk.length > 0 || transfer->bytes_left > 0) return 0;
    if (transfer->in_datagram) end_datagram();
    if (transfer->mmsghdrs_left == 0) return 1;
    next_mmsghdr(transfer);
    return 0;
}

// Linux 5.10 has no bpf_loop, and its verifier walks every turn of a loop. It checks a global function only
// once, though, so two short loops buy their product in steps: enough for 20,000 calls in one read.
#define STEPS_PER_LOOP 256

__noinline int step_transfer_often(void) {
    for (int turn = 0; turn < STEPS_PER_LOOP; ++turn) {
        if (step_transfer()) return 1;
    }
    return 0;
}

__noinline int frame_transfer(void) {
    if (step_transfer()) return 1;
    for (int turn = 0; turn < STEPS_PER_LOOP; ++turn) {
        if (step_transfer_often()) return 1;
    }
    return 0;
}

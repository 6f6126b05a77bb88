// What both sets of hooks do when a read or write has ended: find its connection and bytes, and frame them.
#pragma once

#include "transfer.h"
#include "unsealing.h"

#define EAGAIN 11
#define MSG_OOB 0x1
#define MSG_PEEK 0x2
#define MSG_TRUNC 0x20
#define MSG_ERRQUEUE 0x2000

struct connection empty_connection = {};

static __always_inline __u32 stream_position(const struct thread* thread) {
    struct tcp_sock* tcp = (struct tcp_sock*)thread->io_kernel_socket;
    return thread->io_outbound ? KERNEL_READ(tcp, write_seq) : KERNEL_READ(tcp, copied_seq);
}

// This and other steps before and after the framing are not inlined, because their variables must not add to
// its share of the stack.
static __noinline struct connection* connection_of(const struct thread* thread) {
    const __u64 key = thread->io_kernel_socket;
    struct connection* connection = bpf_map_lookup_elem(&connections, &key);
    if (connection && connection->summary.socket == thread->io_socket) return connection;
    if (connection && !is_plain_tcp(&connection->summary))
        emit_socket(connection, RECORD_SOCKET_DESTROYED, 0);
    // If two threads race to add it, the second must not wipe what the first has begun.
    bpf_map_update_elem(&connections, &key, &empty_connection, connection ? BPF_ANY : BPF_NOEXIST);
    connection = bpf_map_lookup_elem(&connections, &key);
    if (!connection) {
        count(COUNTER_TABLE_OVERFLOWS);
        return NULL;
    }
    read_addresses(&connection->summary.addresses, (struct sock*)key);
    connection->network_namespace = network_namespace_of((struct sock*)key);
    connection->summary.pid = thread->pid;
    connection->summary.is_udp = thread->io_is_udp;
    connection->summary.is_multipath = thread->io_is_multipath;
    connection->summary.socket = thread->io_socket;
    connection->summary.is_served = thread->io_is_udp || is_on_target_port((struct sock*)key);
    if (thread->io_is_udp) watch_port(key, 1);
    return connection;
}

static __always_inline __u64 flags_of(struct pt_regs* saved, long number) {
    if (number == SYS_RECVMSG) return saved->REGISTER_ARGUMENT_2;
    return number == SYS_RECVFROM || number == SYS_RECVMMSG ? saved->REGISTER_ARGUMENT_3 : 0;
}

static __always_inline bool moves_several(long number) {
    return number == SYS_RECVMMSG || number == SYS_SENDMMSG;
}

// Its timeout can end it after any message, so the hooks on sockets cannot tell which one they are given.
static __always_inline bool is_timed_batch(struct pt_regs* saved, long number) {
    return number == SYS_RECVMMSG && saved->REGISTER_ARGUMENT_4 != 0;
}

// Says where the bytes are. They stay opaque for sendfile and splice.
static __noinline int locate_bytes(struct transfer* transfer, struct pt_regs* saved, long number,
                                   __u64 result, __u64 messages_before) {
    const __u64 second = saved->REGISTER_ARGUMENT_1;
    const __u64 third = saved->REGISTER_ARGUMENT_2;
    if (moves_several(number) && !settings.hooks_sockets) {
        transfer->next_mmsghdr = second;
        transfer->mmsghdrs_left = result;
        return 0;
    }
    begin_buffer(transfer, result);
    if (is_timed_batch(saved, number)) {
        transfer->chunk.unreadable = 1;
    } else if (number == SYS_READV || number == SYS_WRITEV) {
        transfer->next_iovec = second;
        transfer->iovecs_left = third;
    } else if (number == SYS_RECVMSG || number == SYS_SENDMSG || moves_several(number)) {
        struct user_msghdr_layout header;
        const __u64 address = second + messages_before * sizeof(struct user_mmsghdr_layout);
        transfer->chunk.unreadable = bpf_probe_read_user(&header, sizeof header, (const void*)address) != 0;
        use_msghdr(transfer, &header);
    } else if (number != SYS_SENDFILE && number != SYS_SPLICE) {
        transfer->chunk.address = second;
        transfer->chunk.length = smaller(result, third);
        transfer->chunk.is_lone_mark = !writes(number) && third == MARK_BYTES;
        transfer->bytes_left -= transfer->chunk.length;
        if (number == SYS_RECVFROM || number == SYS_SENDTO) transfer->peer_name = saved->REGISTER_ARGUMENT_4;
    }
    // The sender's address is copied out only after the hook on sockets. The tracer has it from the arrival.
    if (settings.hooks_sockets && !writes(number)) transfer->peer_name = 0;
    return 0;
}

static __always_inline bool is_start_of_stream(struct tcp_sock* tcp, __u32 sequence, bool outbound) {
    // bytes_acked includes the SYN on the side that connected.
    if (outbound) return KERNEL_READ(tcp, bytes_acked) + (__s32)(sequence - KERNEL_READ(tcp, snd_una)) <= 1;
    return KERNEL_READ(tcp, bytes_received) == KERNEL_READ(tcp, rcv_nxt) - sequence;
}

static __always_inline void copy_head(__u8* to, const __u8* from, const struct framer* framer) {
    if (framer->state > FRAMER_BETWEEN && framer->head_length > 0)
        bpf_probe_read_kernel(to, HEAD_BYTES, from);
}

static __noinline int follow_stream(struct transfer* transfer, struct connection* connection, bool outbound) {
    struct stream* kept = outbound ? &connection->streams[1] : &connection->streams[0];
    __u8* kept_head = outbound ? connection->heads[1] : connection->heads[0];
    struct stream* stream = &transfer->stream;
    struct tcp_sock* tcp = (struct tcp_sock*)transfer->record.kernel_socket;

    *stream = *kept;
    copy_head(transfer->record.head, kept_head, &stream->framer);
    // What passed while the probes were detached is no loss to report.
    if (settings.meters && stream->attachment != (__u16)shared.attachment) {
        if (transfer->sequence != stream->next_sequence) __builtin_memset(stream, 0, sizeof *stream);
        stream->attachment = shared.attachment;
    }
    if (!stream->started) {
        stream->started = 1;
        if (is_start_of_stream(tcp, transfer->sequence, outbound)) framer_start_of_stream(&stream->framer);
    } else if (transfer->sequence != stream->next_sequence) {
        const __u32 gap = transfer->sequence - stream->next_sequence;
        transfer->place_lost = framer_gap(&stream->framer, gap) == STEP_PLACE_LOST;
    }
    transfer->chunk.expect_replies = outbound;
    transfer->record.round_trip_us = KERNEL_READ(tcp, srtt_us) >> 3;
    if (KERNEL_READ((struct sock*)tcp, __sk_common.skc_state) > TCP_SYN_RECV) {
        transfer->socket_flags |= MESSAGE_SOCKET_CLOSING;
    }

    if (!frame_transfer()) {
        count(COUNTER_UNREADABLE_BUFFERS);
        transfer->place_lost = 1;
        framer_lose_place(&stream->framer);
    }
    if (framer_in_message(&stream->framer) && stream->framer.checked && !stream->announced) {
        emit_stream_message(MESSAGE_UNFINISHED);
        stream->announced = 1;
    }
    stream->next_sequence = transfer->sequence;
    *kept = *stream;
    copy_head(kept_head, transfer->record.head, &stream->framer);
    return 0;
}

static __always_inline void follow_datagrams(struct transfer* transfer, struct sock* socket) {
    // Read each time, because a UDP socket can be connected again.
    read_addresses(&transfer->socket_addresses, socket);
    transfer->record.receive_buffer = KERNEL_READ(socket, sk_rcvbuf);
    if (KERNEL_READ(socket, sk_receive_queue.qlen) == 0 &&
        KERNEL_READ((struct udp_sock*)socket, reader_queue.qlen) == 0) {
        transfer->socket_flags |= MESSAGE_QUEUE_EMPTY;
    }
    if (!frame_transfer()) count(COUNTER_UNREADABLE_BUFFERS);
    if (transfer->read_rx && transfer->began_call) note_sealed_request();
}

static __always_inline __u32 first_sequence(const struct thread* thread, long number, __u64 result) {
    // Their result counts messages, not bytes.
    if (moves_several(number) && !settings.hooks_sockets) return thread->io_sequence;
    const __u32 position = stream_position(thread);
    // A FIN takes a sequence number, and one read can consume it together with the last bytes.
    struct sock* socket = (struct sock*)thread->io_kernel_socket;
    const bool has_read_fin = !thread->io_outbound &&
                              (KERNEL_READ(socket, __sk_common.skc_flags) & SOCK_DONE_FLAG) &&
                              position == KERNEL_READ((struct tcp_sock*)socket, rcv_nxt);
    return position - result - has_read_fin;
}

static __noinline int emit_stream_gap(const struct connection* connection, const struct transfer* transfer) {
    struct socket_record record;
    describe_socket(&record, connection);
    record.outbound = transfer->socket_flags & MESSAGE_OUTBOUND;
    emit(&record.header, sizeof record, RECORD_STREAM_GAP, transfer->returned_at);
    return 0;
}

static __always_inline void note_findings(struct connection* connection, const struct transfer* transfer) {
    struct socket_summary* summary = &connection->summary;
    if (transfer->messages_found > 0) summary->carries_rpc = 1;
    if (transfer->saw_tls) summary->looks_like_tls = 1;
    if (transfer->chunk.skipped > 0) __sync_fetch_and_add(&summary->undecoded_bytes, transfer->chunk.skipped);
    if (transfer->chunk.unreadable) count(COUNTER_UNREADABLE_BUFFERS);
    if (transfer->place_lost && summary->carries_rpc) emit_stream_gap(connection, transfer);
}

static __noinline int note_send(struct connection* connection, __u32 tid, bool stalled) {
    if (!connection->summary.carries_rpc) return 0;
    if (connection->send_state == SEND_DRAINED) emit_socket(connection, RECORD_SEND_RESUMED, tid);
    if (stalled) emit_socket(connection, RECORD_SEND_STALLED, tid);
    connection->send_state = stalled ? SEND_STALLED : SEND_FLOWING;
    return 0;
}

static __always_inline void stamp_reader(struct thread* thread, const struct socket_summary* socket,
                                         __u64 now) {
    thread->stamp.read_at = socket->is_served ? 0 : now;
    __builtin_memcpy(thread->stamp.address, socket->addresses.peer, sizeof thread->stamp.address);
    thread->stamp.port = socket->addresses.peer_port;
}

// Under MPTCP or kernel TLS, sequence numbers do not count the bytes of system calls, so neither a message's
// arrival nor a missed byte could be told. True if the bytes are counted as undecoded for that reason.
static __noinline bool skip_layered_stream(struct connection* connection, const struct thread* thread,
                                           __u64 bytes) {
    struct socket_summary* summary = &connection->summary;
    if (is_plain_tcp(summary)) {
        struct inet_connection_sock* socket = (struct inet_connection_sock*)thread->io_kernel_socket;
        if (!KERNEL_READ(socket, icsk_ulp_ops)) return false;
        summary->looks_like_tls = 1;
        // So that input which has been read is not taken to be waiting.
        if (!thread->io_outbound) connection->streams[0].next_sequence = stream_position(thread);
    }
    __sync_fetch_and_add(&summary->undecoded_bytes, bytes);
    return true;
}

static __always_inline void finish_transfer(struct thread* thread, struct pt_regs* saved, long number,
                                            long result) {
    const bool entry_seen = thread->io_entered != 0;
    const __u64 flags = flags_of(saved, number);
    if (!thread->io_kernel_socket || (flags & (MSG_PEEK | MSG_OOB | MSG_ERRQUEUE))) return;
    const bool stalled = result == -EAGAIN && thread->io_outbound && !thread->io_is_udp;
    if (result <= 0 && !stalled) return;
    struct connection* connection = connection_of(thread);
    struct transfer* transfer = current_transfer();
    if (!connection || !transfer) return;
    if (thread->io_outbound) note_send(connection, thread->tid, stalled);
    if (stalled || (!thread->io_is_udp && skip_layered_stream(connection, thread, result))) return;

    const __u64 now = bpf_ktime_get_ns();
    notice_running(thread, now);
    if (!thread->io_outbound) stamp_reader(thread, &connection->summary, now);
    __builtin_memset(transfer, 0, __builtin_offsetof(struct transfer, record.head));
    transfer->returned_at = now;
    transfer->record.header.pid = thread->pid;
    transfer->record.header.tid = thread->tid;
    transfer->journal = thread->journal;
    transfer->by_rx_listener = thread->reads_rx;
    transfer->is_udp = thread->io_is_udp;
    transfer->socket_flags = thread->io_outbound * MESSAGE_OUTBOUND;
    transfer->record.socket = thread->io_socket;
    transfer->record.kernel_socket = thread->io_kernel_socket;
    transfer->record.last_entered = entry_seen ? thread->io_entered : now;
    transfer->record.last_run_queue_ns = entry_seen ? thread->io_run_queue_ns : 0;
    transfer->record.network_namespace = connection->network_namespace;
    transfer->record.addresses = connection->summary.addresses;

    // On TCP, MSG_TRUNC throws the bytes away, which leaves as little to see as splice does.
    const bool discarded = (flags & MSG_TRUNC) && !thread->io_is_udp && number != SYS_RECVMMSG;
    locate_bytes(transfer, saved, discarded ? SYS_SPLICE : number, result, thread->io_messages);
    if (transfer->is_udp) {
        follow_datagrams(transfer, (struct sock*)thread->io_kernel_socket);
    } else {
        transfer->sequence = first_sequence(thread, number, result);
        follow_stream(transfer, connection, thread->io_outbound);
    }
    if (transfer->needs_flush) flush_journal(thread->journal, now);
    thread->holds_call = !transfer->needs_flush && (thread->holds_call || transfer->began_call);
    ++thread->transfers;
    thread->reads_rx |= transfer->read_rx;
    note_findings(connection, transfer);
}

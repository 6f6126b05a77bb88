// The system calls that move bytes through a target's sockets.
#include "transfer.h"

#define EAGAIN 11
#define MSG_OOB 0x1
#define MSG_PEEK 0x2
#define MSG_TRUNC 0x20
#define MSG_ERRQUEUE 0x2000

struct connection empty_connection = {};

static __always_inline bool moves_bytes(long number) {
    switch (number) {
        case SYS_READ:
        case SYS_READV:
        case SYS_RECVFROM:
        case SYS_RECVMSG:
        case SYS_RECVMMSG:
        case SYS_WRITE:
        case SYS_WRITEV:
        case SYS_SENDTO:
        case SYS_SENDMSG:
        case SYS_SENDMMSG:
        case SYS_SENDFILE:
        case SYS_SPLICE: return true;
        default: return false;
    }
}

static __always_inline bool writes(long number) {
    return number == SYS_WRITE || number == SYS_WRITEV || number == SYS_SENDTO || number == SYS_SENDMSG ||
           number == SYS_SENDMMSG || number == SYS_SENDFILE;
}

static __always_inline __u32 stream_position(const struct thread* thread) {
    struct tcp_sock* tcp = (struct tcp_sock*)thread->io_kernel_socket;
    return thread->io_outbound ? KERNEL_READ(tcp, write_seq) : KERNEL_READ(tcp, copied_seq);
}

// Notes in the thread what the descriptor is. Only a TCP or UDP socket sets io_kernel_socket.
static __noinline int resolve_descriptor(struct thread* thread, __u32 descriptor, __u32 outbound) {
    thread->io_kernel_socket = 0;
    thread->io_socket = 0;
    thread->io_file_type = 0;
    thread->io_outbound = outbound;

    struct file* file = file_of(descriptor);
    if (!file) return 0;
    struct inode* inode = KERNEL_READ(file, f_inode);
    thread->io_file_type = KERNEL_READ(inode, i_mode) & S_IFMT;
    if (thread->io_file_type != S_IFSOCK) return 0;

    thread->io_socket = KERNEL_READ(inode, i_ino);
    struct socket* outer = KERNEL_READ(file, private_data);
    struct sock* socket = KERNEL_READ(outer, sk);
    const __u16 family = KERNEL_READ(socket, __sk_common.skc_family);
    const __u16 protocol = KERNEL_READ(socket, sk_protocol);
    if ((family != AF_INET && family != AF_INET6) || (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP) ||
        KERNEL_READ(socket, sk_type) == SOCK_RAW) {
        return 0;
    }
    thread->io_kernel_socket = (__u64)socket;
    thread->io_is_udp = protocol == IPPROTO_UDP;
    return 0;
}

static __always_inline void resolve_arguments(struct thread* thread, struct pt_regs* saved, long number) {
    resolve_descriptor(thread, saved->REGISTER_ARGUMENT_0, writes(number));
    if (number == SYS_SPLICE && !thread->io_kernel_socket)
        resolve_descriptor(thread, saved->REGISTER_ARGUMENT_2, 1);
}

static __always_inline void learn_register_offset(struct pt_regs* saved) {
    struct task_struct* task = current_task();
    if (visible_pid(task, bpf_get_current_pid_tgid() >> 32) != settings.tracer_pid) return;
    saved_registers_offset = address_of(saved) - (__u64)BPF_CORE_READ(task, stack);
}

SEC("tp_btf/sys_enter")
int BPF_PROG(on_enter, struct pt_regs* saved, long number) {
    if (!saved_registers_offset) learn_register_offset(saved);
    if (!moves_bytes(number) && number != SYS_CONNECT) return 0;
    struct thread* thread = current_target_thread();
    if (!thread) return 0;
    const __u64 now = bpf_ktime_get_ns();
    notice_running(thread, now);
    // Resolved now, because another thread may close and reuse the descriptor before this call returns.
    resolve_arguments(thread, saved, number);
    if (thread->io_kernel_socket && !thread->io_is_udp) thread->io_sequence = stream_position(thread);
    thread->io_entered = now;
    thread->io_run_queue_ns = 0;
    return 0;
}

// This and note_send are not inlined, because their variables must not add to the framing's share of the
// stack.
static __noinline struct connection* connection_of(const struct thread* thread) {
    const __u64 key = thread->io_kernel_socket;
    struct connection* connection = bpf_map_lookup_elem(&connections, &key);
    if (connection && connection->summary.socket == thread->io_socket) return connection;
    // No tracepoint tells of a UDP socket's end, which shows only when its memory is used for another.
    if (connection && connection->summary.is_udp) emit_socket(connection, RECORD_SOCKET_DESTROYED, 0);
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
    connection->summary.socket = thread->io_socket;
    connection->summary.is_served = thread->io_is_udp || is_on_target_port((struct sock*)key);
    if (thread->io_is_udp) watch_port(key, 1);
    return connection;
}

static __always_inline __u64 flags_of(struct pt_regs* saved, long number) {
    if (number == SYS_RECVMSG) return saved->REGISTER_ARGUMENT_2;
    return number == SYS_RECVFROM || number == SYS_RECVMMSG ? saved->REGISTER_ARGUMENT_3 : 0;
}

// Says where the bytes are. They stay opaque for sendfile and splice.
static __always_inline void locate_bytes(struct transfer* transfer, struct pt_regs* saved, long number,
                                         __u64 result) {
    const __u64 second = saved->REGISTER_ARGUMENT_1;
    const __u64 third = saved->REGISTER_ARGUMENT_2;
    if (number == SYS_RECVMMSG || number == SYS_SENDMMSG) {
        transfer->next_mmsghdr = second;
        transfer->mmsghdrs_left = result;
        return;
    }
    begin_buffer(transfer, result);
    if (number == SYS_READV || number == SYS_WRITEV) {
        transfer->next_iovec = second;
        transfer->iovecs_left = third;
    } else if (number == SYS_RECVMSG || number == SYS_SENDMSG) {
        struct user_msghdr_layout header;
        transfer->chunk.unreadable = bpf_probe_read_user(&header, sizeof header, (const void*)second) != 0;
        use_msghdr(transfer, &header);
    } else if (number != SYS_SENDFILE && number != SYS_SPLICE) {
        transfer->chunk.address = second;
        transfer->chunk.length = smaller(result, third);
        transfer->chunk.is_lone_mark = !writes(number) && third == MARK_BYTES;
        transfer->bytes_left -= transfer->chunk.length;
        if (number == SYS_RECVFROM || number == SYS_SENDTO) transfer->peer_name = saved->REGISTER_ARGUMENT_4;
    }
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
}

static __always_inline __u32 first_sequence(const struct thread* thread, long number, __u64 result,
                                            bool entry_seen) {
    // Their result counts messages, not bytes.
    if (number == SYS_RECVMMSG || number == SYS_SENDMMSG) return thread->io_sequence;
    const __u32 sequence = stream_position(thread) - result;
    // A FIN takes a sequence number, and one read can consume it together with the last bytes.
    return entry_seen && sequence == thread->io_sequence + 1 ? thread->io_sequence : sequence;
}

static __always_inline void note_findings(struct connection* connection, const struct transfer* transfer) {
    struct socket_summary* summary = &connection->summary;
    if (transfer->messages_found > 0) summary->carries_rpc = 1;
    if (transfer->saw_tls) summary->looks_like_tls = 1;
    if (transfer->chunk.skipped > 0) __sync_fetch_and_add(&summary->undecoded_bytes, transfer->chunk.skipped);
    if (transfer->chunk.unreadable) count(COUNTER_UNREADABLE_BUFFERS);
    if (!transfer->place_lost || !summary->carries_rpc) return;
    struct socket_record record;
    describe_socket(&record, connection);
    record.outbound = transfer->socket_flags & MESSAGE_OUTBOUND;
    emit(&record.header, sizeof record, RECORD_STREAM_GAP, transfer->returned_at);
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

static __always_inline void finish_transfer(struct thread* thread, struct pt_regs* saved, long number,
                                            long result) {
    const bool entry_seen = thread->io_entered != 0;
    if (!entry_seen) resolve_arguments(thread, saved, number);
    const __u64 flags = flags_of(saved, number);
    if (!thread->io_kernel_socket || (flags & (MSG_PEEK | MSG_OOB | MSG_ERRQUEUE))) return;
    const bool stalled = result == -EAGAIN && thread->io_outbound && !thread->io_is_udp;
    if (result <= 0 && !stalled) return;
    struct connection* connection = connection_of(thread);
    struct transfer* transfer = current_transfer();
    if (!connection || !transfer) return;
    if (thread->io_outbound) note_send(connection, thread->tid, stalled);
    if (stalled) return;

    const __u64 now = bpf_ktime_get_ns();
    notice_running(thread, now);
    if (!thread->io_outbound) stamp_reader(thread, &connection->summary, now);
    __builtin_memset(transfer, 0, __builtin_offsetof(struct transfer, record.head));
    transfer->returned_at = now;
    transfer->record.header.pid = thread->pid;
    transfer->record.header.tid = thread->tid;
    transfer->record.header.thread_lost_records = thread->lost_records;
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
    locate_bytes(transfer, saved, discarded ? SYS_SPLICE : number, result);
    if (transfer->is_udp) {
        follow_datagrams(transfer, (struct sock*)thread->io_kernel_socket);
    } else {
        transfer->sequence = first_sequence(thread, number, result, entry_seen);
        follow_stream(transfer, connection, thread->io_outbound);
    }
    thread->lost_records = transfer->record.header.thread_lost_records;
    thread->reads_rx |= transfer->read_rx;
    note_findings(connection, transfer);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_exit_call, struct pt_regs* saved, long result) {
    const long number = saved->REGISTER_SYSTEM_CALL;
    const bool opens_port = number == SYS_BIND || number == SYS_LISTEN;
    if (!moves_bytes(number) && !opens_port && number != SYS_CONNECT) return 0;
    struct thread* thread = current_target_thread();
    if (!thread) return 0;
    if (opens_port) {
        resolve_descriptor(thread, saved->REGISTER_ARGUMENT_0, 0);
        if (result == 0 && thread->io_kernel_socket && thread->io_is_udp == (number == SYS_BIND)) {
            watch_port(thread->io_kernel_socket, thread->io_is_udp);
        }
    } else if (number == SYS_CONNECT) {
        // Known from now on, since a reply can arrive before the first send has returned.
        if (thread->io_entered && thread->io_kernel_socket) connection_of(thread);
    } else {
        finish_transfer(thread, saved, number, result);
    }
    thread->io_entered = 0;
    return 0;
}

// A target's reads and writes, seen from the tracepoints on sockets, which Linux has from 6.5 on.
#include "io_arguments.h"
#include "spares.h"

// The hooks on sockets see only the end of a transfer. A send is taken to begin when it first hands a packet
// to a device or sleeps, which is early enough to put it before anything that the peer does about it.
static __always_inline void begin_send(struct thread* thread, __u64 now) {
    thread->io_entered = now;
    thread->io_run_queue_ns = 0;
}

__noinline int note_sleep_in_transfer(__u64 now, __u32 interruptible) {
    const __u32 global_tid = bpf_get_current_pid_tgid();
    struct thread* thread = bpf_map_lookup_elem(&threads, &global_tid);
    if (!thread || thread->io_entered) return 0;
    struct pt_regs* saved = saved_registers();
    resolve_arguments(thread, saved, KERNEL_READ(saved, REGISTER_SYSTEM_CALL));
    const __u64 key = thread->io_kernel_socket;
    if (!key || !interruptible) return 0;
    if (thread->io_outbound) begin_send(thread, now);
    // No tracepoint tells of a bind.
    if (thread->io_is_udp && !bpf_map_lookup_elem(&connections, &key)) watch_port(key, 1);
    return 0;
}

#ifdef DIRECT_READS

#include "finish_transfer.h"

#define UIO_MAXIOV 1024

// An interrupt can send any socket's packet in a target's task, and a network disk's driver use its own.
static __always_inline bool is_argument(struct sock* socket, struct pt_regs* saved) {
    const bool is_splice = saved->REGISTER_SYSTEM_CALL == SYS_SPLICE;
    struct file* file = file_of(is_splice ? saved->REGISTER_ARGUMENT_2 : saved->REGISTER_ARGUMENT_0);
    struct socket* outer = KERNEL_READ(file, private_data);
    return socket && KERNEL_READ(outer, sk) == socket;
}

static __always_inline bool identify_socket(struct thread* thread, struct sock* socket,
                                            struct pt_regs* saved) {
    // A TCP connection leaves the map when it ends, so its inode, which is seldom in the cache, need not be
    // read.
    const __u64 key = (__u64)socket;
    const struct connection* known = bpf_map_lookup_elem(&connections, &key);
    __u64 inode = known && is_plain_tcp(&known->summary) ? known->summary.socket : 0;
    if (!inode && !is_argument(socket, saved)) return false;
    resolve_socket(thread, socket);
    if (thread->io_is_udp || thread->io_is_multipath) inode = 0;
    // The verifier refuses one instruction that loads from both a map and the kernel.
    HIDE_FROM_OPTIMISER(inode);
    thread->io_socket = inode ? inode : KERNEL_READ(socket, sk_socket, file, f_inode, i_ino);
    return thread->io_socket != 0;
}

static __always_inline void note_queued_packet(struct sk_buff* packet) {
    struct thread* thread = current_target_thread();
    if (!thread || thread->io_entered) return;
    struct pt_regs* saved = saved_registers();
    const long number = saved->REGISTER_SYSTEM_CALL;
    if (!writes(number) && number != SYS_SPLICE) return;
    struct sock* socket = (struct sock*)address_of(packet->sk);
    if (!is_argument(socket, saved) || !identify_socket(thread, socket, saved)) return;
    thread->io_outbound = 1;
    thread->io_file_type = S_IFSOCK;
    if (!thread->io_kernel_socket) return;
    // Known from now on, since a reply can arrive before the first send has returned.
    const struct connection* connection = connection_of(thread);
    if (!connection) return;
    const struct stream* sent = &connection->streams[1];
    const bool is_already_over =
        !thread->io_is_udp && sent->started && sent->next_sequence == stream_position(thread);
    if (!is_already_over) begin_send(thread, bpf_ktime_get_ns());
}

struct iovec_sum {
    const struct user_iovec* iovecs;
    __u64 bytes;
};

static long add_iovec(__u32 index, struct iovec_sum* sum) {
    __u64 length = 0;
    bpf_probe_read_user(&length, sizeof length, &sum->iovecs[index].length);
    sum->bytes += length;
    return 0;
}

__noinline int is_sent_whole(__u64 msghdr, __u64 sent) {
    struct user_msghdr_layout header;
    if (bpf_probe_read_user(&header, sizeof header, (const void*)msghdr) != 0) return 0;
    struct iovec_sum sum = {.iovecs = (const struct user_iovec*)header.iovecs};
    bpf_loop(smaller(header.iovec_count, UIO_MAXIOV), add_iovec, &sum, 0);
    return sum.bytes == sent;
}

// No hook sees the end of a recvmmsg or sendmmsg, so this follows the kernel's rules for it.
static __always_inline bool batch_goes_on(struct pt_regs* saved, long number, __u32 index, long result) {
    if (!moves_several(number) || result < 0 || is_timed_batch(saved, number)) return false;
    if (index + 1 >= smaller((__u32)saved->REGISTER_ARGUMENT_2, UIO_MAXIOV)) return false;
    return number == SYS_RECVMMSG ||
           is_sent_whole(saved->REGISTER_ARGUMENT_1 + index * sizeof(struct user_mmsghdr_layout), result);
}

static __always_inline void note_socket_transfer(struct sock* socket, long result) {
    if (!shared.saved_registers_offset) learn_register_offset(saved_registers());
    struct thread* thread = current_target_thread();
    if (!thread) return;
    thread->turn = own_turn();
    struct pt_regs* saved = saved_registers();
    const long number = saved->REGISTER_SYSTEM_CALL;
    const __u64 begun_on = thread->io_kernel_socket;
    if (moves_bytes(number) && identify_socket(thread, socket, saved)) {
        thread->io_outbound = writes(number) || number == SYS_SPLICE;
        if (!thread->io_outbound || thread->io_kernel_socket != begun_on) thread->io_entered = 0;
        if (!moves_several(number)) thread->io_messages = 0;
        finish_transfer(thread, saved, number, result);
    }
    thread->io_entered = 0;
    thread->io_messages =
        batch_goes_on(saved, number, thread->io_messages, result) ? thread->io_messages + 1 : 0;
}

#else

// A kernel that refuses the direct build has no tracepoints on sockets either.
static __always_inline void note_queued_packet(struct sk_buff* packet) {}
static __always_inline void note_socket_transfer(struct sock* socket, long result) {}

#endif

SEC("tp_btf/net_dev_queue")
int BPF_PROG(on_queued, struct sk_buff* packet) {
    METERED(IN_SOFT_INTERRUPT, note_queued_packet(packet));
}

// For both sock_recv_length and sock_send_length, so that the framing is verified only once.
SEC("raw_tp")
int BPF_PROG(on_transfer, struct sock* socket, int result) {
    if (is_taken_by_earlier_copy()) return 0;
    METERED(IN_TASK, note_socket_transfer(socket, result));
}

SEC("raw_tp")
int witness_transfer(void* context) {
    bear_witness();
    return 0;
}

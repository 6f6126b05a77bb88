// The file or socket that a thread blocks on.
#include "sockets.h"
#include "stacks.h"

#define AT_FDCWD (-100)
#define O_APPEND 02000
#define LOWEST_POINTER (1ULL << 20)

// These are where threads idle, or have no descriptor left to look at.
static __always_inline bool has_no_target(long number) {
    if (number == SYS_EPOLL_WAIT) return true;
    return number < 0 || number == SYS_EPOLL_PWAIT || number == SYS_CLOCK_NANOSLEEP || number == SYS_CLOSE;
}

static __always_inline void describe_socket_target(struct wait_target_record* record, struct file* file) {
    struct socket* outer = BPF_CORE_READ(file, private_data);
    struct sock* socket = BPF_CORE_READ(outer, sk);
    const __u16 family = BPF_CORE_READ(socket, __sk_common.skc_family);
    record->is_internet = family == AF_INET || family == AF_INET6;
    if (record->is_internet) read_addresses(&record->addresses, socket);
    if (family != AF_UNIX || !bpf_core_type_exists(struct unix_sock)) return;
    struct unix_sock* peer = (struct unix_sock*)BPF_CORE_READ((struct unix_sock*)socket, peer);
    struct unix_address* name = BPF_CORE_READ(peer, addr);
    if (!name) return;
    const __u64 path_offset = bpf_core_field_offset(name->name) + sizeof family;
    bpf_probe_read_kernel_str(record->path, sizeof record->path, (const void*)name + path_offset);
}

static __always_inline bool describe_descriptor(struct wait_target_record* record, __u32 descriptor) {
    struct file* file = file_of(descriptor);
    if (!file) return false;
    struct inode* inode = BPF_CORE_READ(file, f_inode);
    record->file_type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
    record->device = BPF_CORE_READ(inode, i_sb, s_dev);
    record->appends = (BPF_CORE_READ(file, f_flags) & O_APPEND) != 0;
    if (record->file_type == S_IFSOCK) describe_socket_target(record, file);
    return true;
}

static __always_inline bool describe_path(struct wait_target_record* record, __u64 path) {
    return bpf_probe_read_user_str(record->path, sizeof record->path, (const void*)path) > 0 &&
           record->path[0] == '/';
}

static __always_inline bool is_on_served_socket(const struct thread* thread, long number) {
    const __u64 key = thread->io_kernel_socket;
    if (!key || !(settings.hooks_sockets ? moves_bytes(number) : thread->io_entered != 0)) return false;
    const struct connection* connection = bpf_map_lookup_elem(&connections, &key);
    if (!connection) return false;
    return connection->summary.is_udp ? connection->summary.carries_rpc : connection->summary.is_served;
}

__noinline int emit_wait_target(__u64 now) {
    struct pt_regs* saved = saved_registers();
    const long number = KERNEL_READ(saved, REGISTER_SYSTEM_CALL);
    if (has_no_target(number)) return 0;
    const __u32 global_tid = bpf_get_current_pid_tgid();
    const struct thread* thread = bpf_map_lookup_elem(&threads, &global_tid);
    if (!thread || is_on_served_socket(thread, number)) return 0;

    struct wait_target_record record;
    __builtin_memset(&record, 0, sizeof record);
    const __u64 first = KERNEL_READ(saved, REGISTER_ARGUMENT_0);
    const __u64 second = KERNEL_READ(saved, REGISTER_ARGUMENT_1);
    bool found = false;
    if (number == SYS_POLL || number == SYS_PPOLL) {
        __u32 descriptor = 0;
        found = second == 1 && bpf_probe_read_user(&descriptor, sizeof descriptor, (const void*)first) == 0 &&
                describe_descriptor(&record, descriptor);
    } else if ((__s32)first == AT_FDCWD) {
        found = describe_path(&record, second);
    } else {
        found = first >= LOWEST_POINTER ? describe_path(&record, first) : describe_descriptor(&record, first);
    }
    if (found) emit_for_thread(thread, &record.header, sizeof record, RECORD_WAIT_TARGET, now);
    return 0;
}

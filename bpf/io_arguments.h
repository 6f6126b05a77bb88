// Which socket or file a read or write is for, from the registers of its system call.
#pragma once

#include "sockets.h"

static __always_inline void resolve_socket(struct thread* thread, struct sock* socket) {
    const __u16 family = KERNEL_READ(socket, __sk_common.skc_family);
    const __u16 protocol = KERNEL_READ_BITS(socket, sk_protocol);
    const bool is_internet =
        (family == AF_INET || family == AF_INET6) &&
        (protocol == IPPROTO_TCP || protocol == IPPROTO_UDP || protocol == IPPROTO_MPTCP) &&
        KERNEL_READ_BITS(socket, sk_type) != SOCK_RAW;
    thread->io_kernel_socket = is_internet ? (__u64)socket : 0;
    thread->io_is_udp = protocol == IPPROTO_UDP;
    thread->io_is_multipath = protocol == IPPROTO_MPTCP;
}

// Notes in the thread what the descriptor is. Only a TCP, MPTCP or UDP socket sets io_kernel_socket.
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
    resolve_socket(thread, KERNEL_READ(outer, sk));
    return 0;
}

static __always_inline void resolve_arguments(struct thread* thread, struct pt_regs* saved, long number) {
    resolve_descriptor(thread, KERNEL_READ(saved, REGISTER_ARGUMENT_0), writes(number));
    if (number == SYS_SPLICE && !thread->io_kernel_socket)
        resolve_descriptor(thread, KERNEL_READ(saved, REGISTER_ARGUMENT_2), 1);
}

static __always_inline void learn_register_offset(struct pt_regs* saved) {
    struct task_struct* task = current_task();
    if (visible_pid(task, bpf_get_current_pid_tgid() >> 32) != settings.tracer_pid) return;
    shared.saved_registers_offset = address_of(saved) - (__u64)BPF_CORE_READ(task, stack);
}

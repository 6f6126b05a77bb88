// A target's reads and writes, seen from the system calls. Every process of the machine pays for these hooks.
#include "finish_transfer.h"
#include "io_arguments.h"
#include "spares.h"

static __always_inline int enter_system_call(struct pt_regs* saved, long number) {
    if (!shared.saved_registers_offset) learn_register_offset(saved);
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

SEC("tp_btf/sys_enter")
int BPF_PROG(on_enter, struct pt_regs* saved, long number) {
    METERED(IN_TASK, enter_system_call(saved, number));
}

static __always_inline bool opens_port(long number) {
    return number == SYS_BIND || number == SYS_LISTEN;
}

static __always_inline bool is_result_of_interest(long number) {
    return moves_bytes(number) || opens_port(number) || number == SYS_CONNECT;
}

static __always_inline int leave_system_call(struct pt_regs* saved, long result) {
    const long number = saved->REGISTER_SYSTEM_CALL;
    if (!is_result_of_interest(number)) return 0;
    struct thread* thread = current_target_thread();
    if (!thread) return 0;
    thread->turn = own_turn();
    if (opens_port(number)) {
        resolve_descriptor(thread, saved->REGISTER_ARGUMENT_0, 0);
        if (result == 0 && thread->io_kernel_socket && thread->io_is_udp == (number == SYS_BIND)) {
            watch_port(thread->io_kernel_socket, thread->io_is_udp);
        }
    } else if (number == SYS_CONNECT) {
        // Known from now on, since a reply can arrive before the first send has returned.
        if (thread->io_entered && thread->io_kernel_socket) connection_of(thread);
    } else {
        if (!thread->io_entered) resolve_arguments(thread, saved, number);
        finish_transfer(thread, saved, number, result);
    }
    thread->io_entered = 0;
    return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_exit_call, struct pt_regs* saved, long result) {
    if (settings.copy && (!is_result_of_interest(saved->REGISTER_SYSTEM_CALL) || is_taken_by_earlier_copy()))
        return 0;
    METERED(IN_TASK, leave_system_call(saved, result));
}

SEC("tp_btf/sys_exit")
int BPF_PROG(witness_exit_call, struct pt_regs* saved) {
    if (is_result_of_interest(saved->REGISTER_SYSTEM_CALL)) bear_witness();
    return 0;
}

// When a target's threads stop running, why, and when they run again.
#include <linux/futex.h>

#include "stacks.h"

#define TASK_INTERRUPTIBLE 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_FROZEN 0x8000

static __always_inline __u32 state_of(struct task_struct* task) {
    if (bpf_core_field_exists(task->__state)) return task->__state;
    return BPF_CORE_READ((struct task_struct___before_5_14*)task, state);
}

static __always_inline void leave_processor(struct thread* thread, struct task_struct* task, bool preempted,
                                            __u64 now) {
    notice_running(thread, now);
    thread->off_cpu = 1;
    thread->left_at = now;
    const __u32 state = preempted ? 0 : state_of(task);
    thread->asleep =
        (state & (TASK_INTERRUPTIBLE | TASK_UNINTERRUPTIBLE | TASK_STOPPED_OR_TRACED | TASK_FROZEN)) != 0;
    if (!thread->asleep) {
        struct record_header header;
        __builtin_memset(&header, 0, sizeof header);
        const bool in_send = thread->io_entered && thread->io_outbound && thread->io_kernel_socket;
        emit_for_thread(thread, &header, sizeof header, in_send ? RECORD_PREEMPTED_IN_SEND : RECORD_PREEMPTED,
                        now);
        return;
    }
    struct stack_record* record = new_stack_record();
    if (!record) return;
    read_registers();
    read_futex();
    thread->futex_address = record->futex.address;
    thread->waits_for_mutex = record->futex.operation == FUTEX_WAIT && record->futex.expected == 2;
    read_stack(now);
    record->stopped = (state & (TASK_STOPPED_OR_TRACED | TASK_FROZEN)) != 0;
    record->uninterruptible = (state & TASK_UNINTERRUPTIBLE) != 0;
    record->in_iowait = (record->uninterruptible || record->system_call != SYS_FUTEX) &&
                        BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait);
    if (thread->io_entered) {
        record->file_type = thread->io_file_type;
        record->socket = thread->io_socket;
    }
    if (record->system_call != SYS_FUTEX) emit_wait_target(now);
    emit_stack(thread, record, RECORD_BLOCKED, now);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct* previous, struct task_struct* next) {
    struct thread* leaving = target_thread(previous, previous->tgid, previous->pid);
    __u64 now = 0;
    if (leaving) {
        now = bpf_ktime_get_ns();
        leave_processor(leaving, previous, preempted, now);
    }
    struct thread* entering = target_thread(next, next->tgid, next->pid);
    if (entering) emit_resumed(entering, now ? now : bpf_ktime_get_ns(), false);
    return 0;
}

// Unlike sched_wakeup, this one always runs in the task that does the waking.
SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct* task) {
    struct thread* thread = target_thread(task, task->tgid, task->pid);
    if (!thread) return 0;
    const __u64 now = bpf_ktime_get_ns();
    thread->woken_at = now;
    // What a thread waits for is not known here if it has not run since the trace began.
    if (thread->futex_address || !thread->left_at) note_futex_wake(task->pid, now);
    return 0;
}

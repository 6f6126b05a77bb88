// When a target's threads stop running, why, and when they run again.
#include <linux/futex.h>

#include "sockets.h"
#include "stacks.h"
#include "unsealing.h"

#define TASK_INTERRUPTIBLE 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
// Under PREEMPT_RT, a wait for what other kernels have as a spin lock.
#define TASK_RTLOCK_WAIT 0x1000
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
    thread->asleep = (state & (TASK_INTERRUPTIBLE | TASK_UNINTERRUPTIBLE | TASK_STOPPED_OR_TRACED |
                               TASK_RTLOCK_WAIT | TASK_FROZEN)) != 0;
    if (is_window_closed()) {
        // As for a thread that has not run since the trace began, what it waits for is not known.
        thread->left_at = thread->asleep ? 0 : now;
        thread->is_idle = 0;
        return;
    }
    // Just before the switch, since it shows the thread to be running.
    if (shared.sealed_request_at) look_at_sealed_requests(thread->pid, now - 1);
    if (!thread->asleep) {
        emit_preempted(thread, thread->io_entered && thread->io_outbound && thread->io_kernel_socket, now);
        return;
    }
    struct stack_record* record = new_stack_record();
    if (!record) return;
    read_registers();
    // It does not wait for its system call's futex, file or peer.
    if (state & TASK_RTLOCK_WAIT) record->system_call = -1;
    read_futex();
    thread->futex_address = record->futex.address;
    thread->waits_for_mutex = record->futex.operation == FUTEX_WAIT && record->futex.expected == 2;
    read_stack(now, thread->pid);
    thread->is_idle = record->is_idle;
    record->stopped = (state & (TASK_STOPPED_OR_TRACED | TASK_FROZEN)) != 0;
    record->uninterruptible = (state & TASK_UNINTERRUPTIBLE) != 0;
    record->in_iowait = (record->uninterruptible || record->system_call != SYS_FUTEX) &&
                        BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait);
    const bool is_unseen_transfer = settings.hooks_sockets && moves_bytes(record->system_call);
    if (is_unseen_transfer) note_sleep_in_transfer(now, state & TASK_INTERRUPTIBLE);
    if (thread->io_entered || is_unseen_transfer) {
        record->file_type = thread->io_file_type;
        record->socket = thread->io_socket;
    }
    if (record->system_call != SYS_FUTEX) emit_wait_target(now);
    emit_stack(thread, record, RECORD_BLOCKED, now);
    // Another thread may answer the call, and a tracer that is behind cannot fetch it in time.
    if (thread->holds_call) flush_journal(thread->journal, now);
    thread->holds_call = 0;
}

static __always_inline void note_switch(bool preempted, struct task_struct* previous,
                                        struct task_struct* next) {
    struct thread* leaving = target_thread(previous, previous->tgid, previous->pid);
    __u64 now = 0;
    if (leaving) {
        now = bpf_ktime_get_ns();
        leave_processor(leaving, previous, preempted, now);
    }
    struct thread* entering = target_thread(next, next->tgid, next->pid);
    if (entering) emit_resumed(entering, now ? now : bpf_ktime_get_ns(), false);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct* previous, struct task_struct* next) {
    METERED(WITH_INTERRUPTS_OFF, note_switch(preempted, previous, next));
}

static __always_inline void note_waking(struct task_struct* task) {
    struct thread* thread = target_thread(task, task->tgid, task->pid);
    if (!thread) return;
    const __u64 now = bpf_ktime_get_ns();
    thread->woken_at = now;
    // What a thread waits for is not known here if it has not run since the trace began.
    if (thread->futex_address || !thread->left_at) note_futex_wake(task->pid, now);
}

// Unlike sched_wakeup, this one always runs in the task that does the waking.
SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct* task) {
    METERED(WITH_INTERRUPTS_OFF, note_waking(task));
}

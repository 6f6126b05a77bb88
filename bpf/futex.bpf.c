// Which futex a thread waits for, who holds it, and who ends the wait.
#include <linux/futex.h>

#include "stacks.h"

__noinline int read_futex(void) {
    struct stack_record* record = stack_record_in_progress();
    if (!record || record->system_call != SYS_FUTEX) return 0;
    struct pt_regs* saved = saved_registers();
    struct futex_state* futex = &record->futex;
    futex->address = KERNEL_READ(saved, REGISTER_ARGUMENT_0);
    futex->operation = KERNEL_READ(saved, REGISTER_ARGUMENT_1) & FUTEX_CMD_MASK;
    futex->expected = KERNEL_READ(saved, REGISTER_ARGUMENT_2);
    // No lock that records its holder is waited for with this value, and an idle worker's condition mostly
    // is.
    if (futex->operation == FUTEX_WAIT_BITSET && futex->expected == 0) return 0;
    // A failed read leaves 0, which says that the holder is not known.
    __u32 words[FUTEX_NEIGHBOUR_WORDS];
    bpf_probe_read_user(words, sizeof words, (const void*)(futex->address & ~7ULL));
    note_futex_neighbours(futex, words);
    return 0;
}

__noinline int note_futex_wake(__u32 woken_global_tid, __u64 now) {
    struct thread* woken = bpf_map_lookup_elem(&threads, &woken_global_tid);
    struct thread* waker = current_target_thread();
    if (!woken || !waker || waker == woken) return 0;
    // A timeout wakes from an interrupt, in whichever task happens to be running.
    struct pt_regs* saved = saved_registers();
    if (KERNEL_READ(saved, REGISTER_SYSTEM_CALL) != SYS_FUTEX) return 0;
    const __u64 address = KERNEL_READ(saved, REGISTER_ARGUMENT_0);
    if (woken->left_at ? address != woken->futex_address : woken->pid != waker->pid) return 0;
    woken->waker_tid = waker->tid;
    // Releasing a mutex hands on no work, so it says nothing of where the woken thread's work came from.
    if (!woken->waits_for_mutex) {
        woken->stamp = waker->stamp;
        woken->stamp_is_new = 1;
    }

    const bool waited_long = now - woken->left_at >= settings.min_wait_ns && !woken->is_idle;
    if ((!waited_long && !waker->reads_rx) || is_window_closed()) return 0;
    struct stack_record* record = new_stack_record();
    if (!record) return 0;
    record->woken_tid = woken->tid;
    record->futex.address = address;
    if (waited_long) {
        read_registers();
        read_stack(now, waker->pid);
    }
    notice_running(waker, now);
    emit_stack(waker, record, RECORD_WAKE, now);
    return 0;
}

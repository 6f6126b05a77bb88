// Building a stack_record, which is too large for the BPF stack.
#pragma once

#include "state.h"

// One for each processor is enough: every probe that uses it runs with interrupts off.
SHARED_MAP(stack_scratch, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct stack_record, 1);

// These fill parts of the scratch record from the current task.
int read_registers(void);
int read_futex(void);
// Copies the whole stack if its place and lock have not had their share lately, and otherwise only the top.
int read_stack(__u64 now);

// Tells which file or socket the current task is about to block on, if its system call can have one.
int emit_wait_target(__u64 now);

// Notes the current task as the one that ended the given thread's futex wait, if it is.
int note_futex_wake(__u32 woken_global_tid, __u64 now);

// The scratch record, with everything before its stack cleared.
static __always_inline struct stack_record* new_stack_record(void) {
    const __u32 zero = 0;
    struct stack_record* record = bpf_map_lookup_elem(&stack_scratch, &zero);
    if (record) __builtin_memset(record, 0, __builtin_offsetof(struct stack_record, stack_length) + 4);
    return record;
}

static __always_inline struct stack_record* stack_record_in_progress(void) {
    const __u32 zero = 0;
    return bpf_map_lookup_elem(&stack_scratch, &zero);
}

static __always_inline void emit_stack(struct thread* thread, struct stack_record* record,
                                       enum record_kind kind, __u64 now) {
    __u64 length = record->stack_length;
    HIDE_FROM_OPTIMISER(length);
    if (length > WHOLE_STACK_BYTES) return;
    emit_for_thread(thread, &record->header, __builtin_offsetof(struct stack_record, stack) + length, kind,
                    now);
}

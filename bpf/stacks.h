// Building a stack_record, which is too large for the BPF stack.
#pragma once

#include "output.h"

// One for each processor is enough: every probe that uses it runs with interrupts off.
SHARED_MAP(stack_scratch, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct stack_record, 1);

// These fill parts of the scratch record from the current task.
int read_registers(void);
int read_futex(void);
// Copies the whole stack if its place and lock have not had their share lately. Otherwise it names the place
// if the tracer has described it, or else copies the top.
int read_stack(__u64 now, __u32 pid);

// Tells which file or socket the current task is about to block on, if its system call can have one.
int emit_wait_target(__u64 now);

// Notes the current task as the one that ended the given thread's futex wait, if it is.
int note_futex_wake(__u32 woken_global_tid, __u64 now);

// The scratch record, with everything before its stack cleared.
static __always_inline struct stack_record* new_stack_record(void) {
    const __u32 zero = 0;
    struct stack_record* record = bpf_map_lookup_elem(&stack_scratch, &zero);
    if (record) __builtin_memset(record, 0, __builtin_offsetof(struct stack_record, stack));
    return record;
}

static __always_inline struct stack_record* stack_record_in_progress(void) {
    const __u32 zero = 0;
    return bpf_map_lookup_elem(&stack_scratch, &zero);
}

// For a record with a copy of the stack, which is too large for a journal.
static __always_inline void emit_with_stack(const struct thread* thread, struct stack_record* record,
                                            enum record_kind kind, __u64 now) {
    const __u64 before_stack = __builtin_offsetof(struct stack_record, stack);
    __u64 length = (record->stack_length + 7) & ~7ULL;
    HIDE_FROM_OPTIMISER(length);
    if (length > WHOLE_STACK_BYTES || is_window_closed()) return;
    record->header.pid = thread->pid;
    record->header.tid = thread->tid;
    fill_header(&record->header, before_stack + length, kind, now);
    if (try_output(&record->header, before_stack + length)) return;
    // A small ring never has room for a whole stack.
    record->stack_length = smaller(record->stack_length, SHORT_STACK_BYTES);
    emit(&record->header, before_stack + SHORT_STACK_BYTES, kind, now);
}

static __always_inline void emit_stack(const struct thread* thread, struct stack_record* record,
                                       enum record_kind kind, __u64 now) {
    if (record->site || (kind == RECORD_WAKE && !record->stack_length)) {
        emit_for_thread(thread, &record->header, BRIEF_STACK_RECORD_BYTES, kind, now);
        return;
    }
    flush_journal(thread->journal, now);
    emit_with_stack(thread, record, kind, now);
}

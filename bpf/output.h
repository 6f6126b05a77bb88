// How records reach the tracer: through a ring, most of them by way of their thread's journal.
#pragma once

#include "preemption.h"

struct ring {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 65536);  // A multiple of any size of page. The real rings have their own.
};

// One for each group of processors, since a ring has a lock. The loader makes them.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, MOST_RINGS);
    __type(key, __u32);
    __array(values, struct ring);
} rings __weak SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, MOST_JOURNALS);
    __type(key, __u32);
    __type(value, struct journal);
} journals __weak SEC(".maps");

// Sends what the journal holds, unless the window is closed. It then stays there for the tracer to fetch.
int flush_journal(__u32 slot, __u64 now);

static __always_inline bool is_window_closed(void) {
    return *(volatile __u64*)&shared.window_closed_at != 0;
}

static __always_inline __u64 fill_header(struct record_header* header, __u64 size, enum record_kind kind,
                                         __u64 time) {
    size = (size + 7) & ~7ULL;
    header->time = time;
    header->size = size;
    header->kind = kind;
    return size;
}

// The tracer polls: waking it would cost more than the record.
static __always_inline bool try_output(struct record_header* header, __u64 size) {
    const __u32 group = bpf_get_smp_processor_id() / settings.processors_per_ring;
    void* ring = bpf_map_lookup_elem(&rings, &group);
    return ring && bpf_ringbuf_output(ring, header, size, BPF_RB_NO_WAKEUP) == 0;
}

// A trace with single records missing tells lies, so the first that does not fit ends the window.
static __always_inline void close_window(__u64 time) {
    count(COUNTER_LOST_RECORDS);
    if (!is_window_closed()) shared.window_closed_at = time;
}

// For the lives of tasks and sockets, which the tracer follows between windows too.
static __always_inline void emit_always(struct record_header* header, __u64 size, enum record_kind kind,
                                        __u64 time) {
    if (!try_output(header, fill_header(header, size, kind, time))) close_window(time);
}

// `header` starts a record of `size` bytes.
static __always_inline void emit(struct record_header* header, __u64 size, enum record_kind kind,
                                 __u64 time) {
    if (!is_window_closed()) emit_always(header, size, kind, time);
}

// Only for the thread that is running, or about to. False if the window is closed.
static __always_inline bool emit_to_journal(__u32 slot, struct record_header* header, __u64 size,
                                            enum record_kind kind, __u64 time) {
    if (is_window_closed()) return false;
    size = fill_header(header, size, kind, time);
    volatile struct journal* journal = bpf_map_lookup_elem(&journals, &slot);
    if (!journal || journal->is_in_use) {
        if (try_output(header, size)) return true;
        close_window(time);
        return false;
    }
    if (journal->length > JOURNAL_FULL_BYTES) flush_journal(slot, time);
    journal->is_in_use = 1;
    const __u64 length = journal->length;
    const bool fits = length <= JOURNAL_FULL_BYTES && size <= LONGEST_JOURNAL_ENTRY;
    if (fits) {
        bpf_probe_read_kernel((void*)journal->records + length, size, header);
        journal->length = length + size;
    }
    journal->is_in_use = 0;
    return fits;
}

static __always_inline void emit_for_thread(const struct thread* thread, struct record_header* header,
                                            __u64 size, enum record_kind kind, __u64 time) {
    header->pid = thread->pid;
    header->tid = thread->tid;
    emit_to_journal(thread->journal, header, size, kind, time);
}

static __always_inline void emit_preempted(const struct thread* thread, bool in_send, __u64 now) {
    struct record_header header;
    __builtin_memset(&header, 0, sizeof header);
    emit_for_thread(thread, &header, sizeof header, in_send ? RECORD_PREEMPTED_IN_SEND : RECORD_PREEMPTED,
                    now);
}

static __always_inline void emit_resumed(struct thread* thread, __u64 now, bool switch_missed) {
    struct resume_record record;
    __builtin_memset(&record, 0, sizeof record);
    record.woken_at = thread->woken_at;
    record.waker_tid = thread->waker_tid;
    record.switch_missed = switch_missed;
    const bool has_stamp = thread->stamp_is_new && thread->stamp.read_at != 0;
    record.stamp = thread->stamp;
    if (thread->asleep) thread->awake_since = now;
    thread->stamp_is_new = 0;
    if (!switch_missed && (thread->woken_at || thread->left_at)) {
        thread->io_run_queue_ns +=
            now - (thread->woken_at > thread->left_at ? thread->woken_at : thread->left_at);
    }
    thread->off_cpu = 0;
    thread->woken_at = 0;
    thread->waker_tid = 0;
    thread->futex_address = 0;
    emit_for_thread(thread, &record.header,
                    has_stamp ? sizeof record : __builtin_offsetof(struct resume_record, stamp),
                    RECORD_RESUMED, now);
}

// The same for the current thread, out of line.
int emit_missed_switch(__u64 now);

// Some kernels now and then do not run a probe for a switch to a task.
static __always_inline void notice_running(const struct thread* thread, __u64 now) {
    if (thread->off_cpu) emit_missed_switch(now);
}

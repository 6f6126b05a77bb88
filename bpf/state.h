// The maps and settings that several probes share. They are weak, so the linker keeps one of each.
#pragma once

#include "arch.h"
#include "records.h"

#define SHARED_MAP(name, map_type, key_type, value_type, entries) \
    struct {                                                      \
        __uint(type, map_type);                                   \
        __uint(max_entries, entries);                             \
        __type(key, key_type);                                    \
        __type(value, value_type);                                \
    } name __weak SEC(".maps")

SHARED_MAP(targets, BPF_MAP_TYPE_HASH, __u32, struct target, 1024);
SHARED_MAP(threads, BPF_MAP_TYPE_HASH, __u32, struct thread, 16384);
SHARED_MAP(ports, BPF_MAP_TYPE_HASH, struct port_key, struct port_value, 1024);
// The loader sets the sizes of these two.
SHARED_MAP(connections, BPF_MAP_TYPE_LRU_HASH, __u64, struct connection, 1);
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} ring __weak SEC(".maps");

extern const volatile struct probe_settings settings;

extern __u64 counters[COUNTER_COUNT];
// By process id, modulo its size: whether such a process has ever been a target. Others leave with no
// look-up.
extern __u8 pid_sieve[PID_SIEVE_SIZE];
// Where a task's saved user registers lie in its kernel stack. Linux 5.10 has no helper to say.
extern __u64 saved_registers_offset;

// Creates the task's entry in `threads`.
int adopt_thread(__u64 task_address, __u32 pid);
// The task's id in the tracer's pid namespace, or 0 if it has none there.
int id_in_namespace(__u64 task_address);

static __always_inline void count(enum probe_counter counter) {
    __sync_fetch_and_add(&counters[counter], 1);
}

// The verifier lets a typed pointer be neither a global function's argument nor an operand. A copy can be.
static __always_inline __u64 address_of(const void* pointer) {
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof address, &pointer);
    return address;
}

static __always_inline struct task_struct* current_task(void) {
    return (struct task_struct*)bpf_get_current_task();
}

static __always_inline __u32 visible_pid(struct task_struct* task, __u32 global_pid) {
    return settings.pid_namespace ? (__u32)id_in_namespace((__u64)BPF_CORE_READ(task, group_leader))
                                  : global_pid;
}

// The task's state if it belongs to a target, and otherwise null. A null `task` is the current one.
static __always_inline struct thread* target_thread(struct task_struct* task, __u32 global_pid,
                                                    __u32 global_tid) {
    if (!settings.pid_namespace && !pid_sieve[global_pid % PID_SIEVE_SIZE]) return NULL;
    struct thread* thread = bpf_map_lookup_elem(&threads, &global_tid);
    if (thread) return thread;
    const __u32 pid = visible_pid(task, global_pid);
    if (!bpf_map_lookup_elem(&targets, &pid)) return NULL;
    adopt_thread(task ? address_of(task) : bpf_get_current_task(), pid);
    return bpf_map_lookup_elem(&threads, &global_tid);
}

static __always_inline struct thread* current_target_thread(void) {
    const __u64 ids = bpf_get_current_pid_tgid();
    return target_thread(settings.pid_namespace ? current_task() : NULL, ids >> 32, (__u32)ids);
}

// The current task's file with this descriptor, or null.
static __always_inline struct file* file_of(__u64 descriptor) {
    struct task_struct* task = current_task();
    struct fdtable* table = KERNEL_READ(task, files, fdt);
    struct file* file = NULL;
    if (descriptor < KERNEL_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(__u64), KERNEL_READ(table, fd) + descriptor);
    return file;
}

// The current task's user registers.
static __always_inline struct pt_regs* saved_registers(void) {
#ifdef DIRECT_READS
    return (struct pt_regs*)bpf_task_pt_regs(bpf_get_current_task_btf());
#else
    return BPF_CORE_READ(current_task(), stack) + saved_registers_offset;
#endif
}

// `header` starts a record of `size` bytes. The tracer polls: waking it would cost more than the record.
static __always_inline bool emit(struct record_header* header, __u64 size, enum record_kind kind,
                                 __u64 time) {
    header->time = time;
    header->kind = kind;
    header->lost_so_far = counters[COUNTER_LOST_RECORDS];
    if (bpf_ringbuf_output(&ring, header, size, BPF_RB_NO_WAKEUP) == 0) return true;
    count(COUNTER_LOST_RECORDS);
    return false;
}

static __always_inline void emit_for_thread(struct thread* thread, struct record_header* header, __u64 size,
                                            enum record_kind kind, __u64 time) {
    header->pid = thread->pid;
    header->tid = thread->tid;
    header->thread_lost_records = thread->lost_records;
    thread->lost_records = !emit(header, size, kind, time);
}

static __always_inline void emit_resumed(struct thread* thread, __u64 now, bool switch_missed) {
    struct resume_record record;
    __builtin_memset(&record, 0, sizeof record);
    record.woken_at = thread->woken_at;
    record.waker_tid = thread->waker_tid;
    record.switch_missed = switch_missed;
    if (thread->stamp_is_new) record.stamp = thread->stamp;
    if (thread->asleep) thread->awake_since = now;
    thread->stamp_is_new = 0;
    if (!switch_missed) {
        thread->io_run_queue_ns +=
            now - (thread->woken_at > thread->left_at ? thread->woken_at : thread->left_at);
    }
    thread->off_cpu = 0;
    thread->woken_at = 0;
    thread->waker_tid = 0;
    thread->futex_address = 0;
    emit_for_thread(thread, &record.header, sizeof record, RECORD_RESUMED, now);
}

// Some kernels now and then do not run a probe for a switch to a task.
static __always_inline void notice_running(struct thread* thread, __u64 now) {
    if (thread->off_cpu) emit_resumed(thread, now, true);
}

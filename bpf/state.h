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
// The loader sets its size.
SHARED_MAP(connections, BPF_MAP_TYPE_LRU_HASH, __u64, struct connection, 1);
SHARED_MAP(meters, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct meter, 1);

extern const volatile struct probe_settings settings;
extern struct shared_state shared;

// Creates the task's entry in `threads`.
int adopt_thread(__u64 task_address, __u32 pid);
// The task's id in the tracer's pid namespace, or 0 if it has none there.
int id_in_namespace(__u64 task_address);

static __always_inline void count(enum probe_counter counter) {
    __sync_fetch_and_add(&shared.counters[counter], 1);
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

static __always_inline bool may_be_target(__u32 global_pid) {
    return settings.pid_namespace || shared.pid_sieve[global_pid % PID_SIEVE_SIZE];
}

// The task's state if it belongs to a target, and otherwise null. A null `task` is the current one.
static __always_inline struct thread* target_thread(struct task_struct* task, __u32 global_pid,
                                                    __u32 global_tid) {
    if (!may_be_target(global_pid)) return NULL;
    struct thread* thread = bpf_map_lookup_elem(&threads, &global_tid);
    if (thread && settings.meters && thread->attachment != shared.attachment) {
        __builtin_memset(thread, 0, __builtin_offsetof(struct thread, attachment));
        thread->attachment = shared.attachment;
    }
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
    return BPF_CORE_READ(current_task(), stack) + shared.saved_registers_offset;
#endif
}

static __always_inline struct meter* own_meter(void) {
    const __u32 zero = 0;
    return bpf_map_lookup_elem(&meters, &zero);
}

// Returns the time if this run is to be timed, and otherwise 0.
static __always_inline __u64 begin_run(void) {
    struct meter* meter = settings.meters ? own_meter() : NULL;
    return meter && ++meter->runs % METERED_ONE_IN == 0 ? bpf_ktime_get_ns() : 0;
}

static __always_inline void end_run(__u64 began) {
    struct meter* meter = began ? own_meter() : NULL;
    if (meter) meter->timed_ns += bpf_ktime_get_ns() - began;
}

// Which tasks are targets, and their lives: creation, renaming, exec and exit.
#include "unsealing.h"

#define EEXIST 17
#define PF_EXITING 0x4
#define DEEPEST_PID_NAMESPACE 8

// The kernel offers bpf_probe_read_user only to programs that declare a GPL-compatible licence.
char program_license[] SEC("license") = "Dual BSD/GPL";

const volatile struct probe_settings settings = {};

struct shared_state shared = {};

// The loader fills it, with the lowest on top, so that the tracer has few slots to look through.
struct {
    __uint(type, BPF_MAP_TYPE_STACK);
    __uint(max_entries, MOST_JOURNALS);
    __type(value, __u32);
} free_journals SEC(".maps");

// A process that takes one of these names becomes a target at once, so a restarted daemon loses no call.
SHARED_MAP(names, BPF_MAP_TYPE_HASH, struct process_name, __u8, 256);

static __always_inline struct upid* id_at_level(struct pid* pid, __u32 level) {
    return (void*)pid + bpf_core_field_offset(pid->numbers) + (__u64)level * bpf_core_type_size(struct upid);
}

__noinline int id_in_namespace(__u64 task_address) {
    struct task_struct* task = (struct task_struct*)task_address;
    if (!settings.pid_namespace) return BPF_CORE_READ(task, pid);
    struct pid* pid = BPF_CORE_READ(task, thread_pid);
    const __u32 deepest = BPF_CORE_READ(pid, level);
    for (__u32 level = 1; level <= DEEPEST_PID_NAMESPACE && level <= deepest; ++level) {
        struct upid* id = id_at_level(pid, level);
        if (BPF_CORE_READ(id, ns, ns.inum) == settings.pid_namespace) return BPF_CORE_READ(id, nr);
    }
    return 0;
}

static __always_inline void describe_task(struct task_record* record, struct task_struct* task, __u32 pid) {
    __builtin_memset(record, 0, sizeof *record);
    struct pid* ids = BPF_CORE_READ(task, thread_pid);
    struct upid* innermost = id_at_level(ids, BPF_CORE_READ(ids, level));
    record->header.pid = pid;
    record->header.tid = id_in_namespace(address_of(task));
    record->inner_tid = BPF_CORE_READ(innermost, nr);
    BPF_CORE_READ_STR_INTO(&record->name, task, comm);
}

static __always_inline void give_back_journal(__u32 slot) {
    if (slot < MOST_JOURNALS) bpf_map_push_elem(&free_journals, &slot, BPF_ANY);
}

// False if it was not known.
static __always_inline bool forget_thread(__u32 global_tid) {
    const struct thread* thread = bpf_map_lookup_elem(&threads, &global_tid);
    if (!thread) return false;
    const __u32 journal = thread->journal;
    bpf_map_delete_elem(&threads, &global_tid);
    flush_journal(journal, bpf_ktime_get_ns());
    give_back_journal(journal);
    return true;
}

__noinline int adopt_thread(__u64 task_address, __u32 pid) {
    struct task_struct* task = (struct task_struct*)task_address;
    // It still switches after its exit has been seen, and nothing would remove the entry.
    if (BPF_CORE_READ(task, flags) & PF_EXITING) return 0;
    struct task_record record;
    describe_task(&record, task, pid);
    struct thread thread;
    __builtin_memset(&thread, 0, sizeof thread);
    thread.pid = pid;
    thread.tid = record.header.tid;
    thread.attachment = shared.attachment;
    if (bpf_map_pop_elem(&free_journals, &thread.journal) != 0) thread.journal = MOST_JOURNALS;
    if (thread.journal < MOST_JOURNALS) shared.is_journal_used[thread.journal] = 1;
    const __u32 global_tid = BPF_CORE_READ(task, pid);
    const long error = bpf_map_update_elem(&threads, &global_tid, &thread, BPF_NOEXIST);
    if (error != 0) {
        give_back_journal(thread.journal);
        // Its waker and the thread itself can both find it new.
        if (error != -EEXIST) count(COUNTER_TABLE_OVERFLOWS);
        return 0;
    }
    emit_always(&record.header, sizeof record, RECORD_THREAD_NAMED, bpf_ktime_get_ns());
    return 0;
}

static __always_inline bool add_target(__u32 pid, const struct target* kind) {
    shared.pid_sieve[pid % PID_SIEVE_SIZE] = 1;
    if (bpf_map_update_elem(&targets, &pid, kind, BPF_ANY) == 0) return true;
    count(COUNTER_TABLE_OVERFLOWS);
    return false;
}

static __always_inline bool is_followed(const char* name) {
    struct process_name key = {};
    bpf_probe_read_kernel_str(key.text, sizeof key.text, name);
    return bpf_map_lookup_elem(&names, &key) != NULL;
}

static __always_inline void adopt_if_followed(struct task_struct* task, const char* name) {
    if (task->pid != task->tgid) return;
    const __u32 pid = visible_pid(task, task->tgid);
    if (pid == 0 || pid == settings.tracer_pid || bpf_map_lookup_elem(&targets, &pid) || !is_followed(name))
        return;
    const struct target named = {.follow_children = true, .by_name = true};
    if (!add_target(pid, &named)) return;
    struct task_record record;
    describe_task(&record, task, pid);
    bpf_probe_read_kernel_str(record.name, sizeof record.name, name);
    emit_always(&record.header, sizeof record, RECORD_PROCESS_EXECUTED, bpf_ktime_get_ns());
}

static __always_inline void note_rename(struct task_struct* task, const char* name) {
    adopt_if_followed(task, name);
    const struct thread* thread = target_thread(task, task->tgid, task->pid);
    if (!thread) return;
    struct task_record record;
    describe_task(&record, task, thread->pid);
    bpf_probe_read_kernel_str(record.name, sizeof record.name, name);
    emit_always(&record.header, sizeof record, RECORD_THREAD_NAMED, bpf_ktime_get_ns());
}

// This runs in exec too.
SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct* task, const char* name) {
    UNPREEMPTED(IN_TASK, note_rename(task, name));
}

// A new thread waits for a processor like a preempted one, and on a starved server it waits long.
static __always_inline void note_birth(struct task_struct* child) {
    if (is_window_closed()) return;
    struct thread* thread = target_thread(child, child->tgid, child->pid);
    if (!thread) return;
    thread->off_cpu = 1;
    thread->left_at = bpf_ktime_get_ns();
    emit_preempted(thread, false, thread->left_at);
}

static __always_inline void note_fork(struct task_struct* parent, struct task_struct* child) {
    const __u32 parent_pid = visible_pid(parent, parent->tgid);
    const struct target* target = bpf_map_lookup_elem(&targets, &parent_pid);
    // A daemon can leave its parent between the tracer's search for it and its being added.
    if (!target) adopt_if_followed(child, child->comm);
    if (target && child->tgid == parent->tgid) note_birth(child);
    if (!target || !target->follow_children || child->tgid == parent->tgid) return;
    const __u32 pid = id_in_namespace(address_of(child));
    const struct target inherited = *target;
    if (!add_target(pid, &inherited)) return;
    struct task_record record;
    describe_task(&record, child, pid);
    record.parent_pid = parent_pid;
    emit_always(&record.header, sizeof record, RECORD_PROCESS_FORKED, bpf_ktime_get_ns());
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct* parent, struct task_struct* child) {
    UNPREEMPTED(IN_TASK, note_fork(parent, child));
}

static __always_inline void note_exec(struct task_struct* task, int old_global_tid) {
    const struct thread* thread = target_thread(task, task->tgid, task->pid);
    if (!thread) return;
    struct task_record record;
    const __u32 pid = thread->pid;
    describe_task(&record, task, pid);
    // Its records so far belong to the old program's mappings.
    flush_journal(thread->journal, bpf_ktime_get_ns());
    bpf_map_delete_elem(&sealed_queues, &pid);
    bpf_map_delete_elem(&dispatchers, &pid);
    // A thread that calls exec takes over the id of its process.
    const __u32 old_tid = old_global_tid;
    const __u32 global_tid = task->pid;
    if (old_tid != global_tid) forget_thread(old_tid);

    const struct target* target = bpf_map_lookup_elem(&targets, &pid);
    const bool stays = target && (!target->by_name || is_followed(record.name));
    if (!stays) {
        bpf_map_delete_elem(&targets, &pid);
        forget_thread(global_tid);
    }
    emit_always(&record.header, sizeof record, stays ? RECORD_PROCESS_EXECUTED : RECORD_PROCESS_EXITED,
                bpf_ktime_get_ns());
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct* task, int old_global_tid) {
    UNPREEMPTED(IN_TASK, note_exec(task, old_global_tid));
}

static __always_inline void note_exit(struct task_struct* task) {
    const __u32 pid = visible_pid(task, task->tgid);
    const __u32 global_tid = task->pid;
    // Another thread that exits at the same moment may already have removed the target.
    if (!forget_thread(global_tid) && (settings.copy || !bpf_map_lookup_elem(&targets, &pid))) return;
    struct task_record record;
    describe_task(&record, task, pid);
    const __u64 now = bpf_ktime_get_ns();
    emit_always(&record.header, sizeof record, RECORD_THREAD_EXITED, now);
    // Removed here, before its number is free, so that a process that reuses the number is never traced.
    if (BPF_CORE_READ(task, signal, live.counter) == 0 && bpf_map_delete_elem(&targets, &pid) == 0) {
        bpf_map_delete_elem(&sealed_queues, &pid);
        emit_always(&record.header, sizeof record, RECORD_PROCESS_EXITED, now);
    }
}

// It has spare copies, or the next task with this id could be taken for a target's.
SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_task_exit, struct task_struct* task) {
    UNPREEMPTED(IN_TASK, note_exit(task));
}

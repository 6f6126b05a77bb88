// Copies user registers and stack memory, for the tracer to unwind.
#include "stacks.h"

#define PAGE_BYTES 4096
#define ALLOWANCE_BITS 14
#define MILLISECOND 1000000ULL

// Whole stacks: a burst of 8 and then 2 a second for each place and lock; 256 and then 1,000 a second in all.
#define PLACE_INTERVAL (500 * MILLISECOND)
#define PLACE_BURST 8
#define OVERALL_INTERVAL MILLISECOND
#define OVERALL_BURST 256
// Samples without --profile: 200 a second in all, however many processors are busy.
#define SAMPLE_INTERVAL (5 * MILLISECOND)
#define SAMPLE_BURST 8
// A thread that the timer finds twice in this time keeps running, even if it often sleeps for a moment.
#define NEARBY_TICKS (35 * MILLISECOND)

// Each slot holds the time by which its allowance is whole again. Places that collide share one.
SHARED_MAP(stack_allowances, BPF_MAP_TYPE_ARRAY, __u32, __u64, 1 << ALLOWANCE_BITS);
SHARED_MAP(places, BPF_MAP_TYPE_HASH, struct place_key, struct place_value, 2048);
__u64 overall_allowance = 0;
__u64 sample_allowance = 0;

__noinline int read_registers(void) {
    struct stack_record* record = stack_record_in_progress();
    if (!record) return 0;
    struct task_struct* task = current_task();
    struct pt_regs* saved = saved_registers();
    record->system_call = KERNEL_READ(saved, REGISTER_SYSTEM_CALL);
    record->pc = KERNEL_READ(saved, REGISTER_PC);
    record->sp = KERNEL_READ(saved, sp);
    record->fp = KERNEL_READ(saved, REGISTER_FP);
    record->lr = READ_LINK_REGISTER(saved);
    record->depth = READ_THREAD_POINTER(task) - record->sp;
    return 0;
}

static __always_inline bool has_allowance(__u64 whole_at, __u64 now, __u64 interval, __u64 burst) {
    return whole_at < now + interval * burst;
}

static __always_inline void spend_allowance(__u64* whole_at, __u64 now, __u64 interval) {
    *whole_at = (*whole_at > now ? *whole_at : now) + interval;
}

static __always_inline bool may_copy_whole_stack(const struct stack_record* record, __u64 now) {
    const __u64 place = add_to_digest(add_to_digest(0, record->pc), record->depth);
    // Each idle thread of a pool has a condition variable of its own.
    const __u32 slot =
        add_to_digest(place, record->is_idle ? 0 : record->futex.address) >> (64 - ALLOWANCE_BITS);
    __u64* allowance = bpf_map_lookup_elem(&stack_allowances, &slot);
    if (!allowance || !has_allowance(*allowance, now, PLACE_INTERVAL, PLACE_BURST)) return false;
    // Half of the overall allowance is kept for places that have been quiet, which busy ones would starve.
    const __u64 burst = *allowance > now ? OVERALL_BURST / 2 : OVERALL_BURST;
    if (!has_allowance(overall_allowance, now, OVERALL_INTERVAL, burst)) return false;
    spend_allowance(allowance, now, PLACE_INTERVAL);
    spend_allowance(&overall_allowance, now, OVERALL_INTERVAL);
    return true;
}

// A copy fails as a whole if one page is not resident, so each page is copied alone. A failure leaves zeros.
static __always_inline void copy_pages(struct stack_record* record, __u64 wanted) {
    __u64 copied = 0;
    for (int page = 0; page < WHOLE_STACK_BYTES / PAGE_BYTES && copied < wanted; ++page) {
        const __u64 address = record->sp + copied;
        __u64 length = smaller(wanted - copied, PAGE_BYTES - address % PAGE_BYTES);
        HIDE_FROM_OPTIMISER(length);
        HIDE_FROM_OPTIMISER(copied);
        if (length > PAGE_BYTES || copied > WHOLE_STACK_BYTES - PAGE_BYTES) break;
        if (bpf_probe_read_user(record->stack + copied, length, (const void*)address) == 0) {
            record->stack_length = copied + length;
        }
        copied += length;
    }
}

static __always_inline bool has_top(const struct stack_record* record, const struct known_top* top) {
    const __u64* stack = (const __u64*)record->stack;
    __u64 digest = 0;
    for (int index = 0; index < MOST_RETURN_ADDRESSES && index < top->count; ++index)
        digest = add_to_digest(digest, stack[top->words[index]]);
    return digest == top->digest;
}

__noinline int recognise_top(__u32 pid) {
    struct stack_record* record = stack_record_in_progress();
    if (!record || record->stack_length < SHORT_STACK_BYTES) return 0;
    const struct place_key key = {record->pc, record->lr, record->depth, pid};
    const struct place_value* place = bpf_map_lookup_elem(&places, &key);
    for (int index = 0; place && index < TOPS_PER_PLACE && place->tops[index].site; ++index) {
        if (!has_top(record, &place->tops[index])) continue;
        record->site = place->tops[index].site;
        record->is_idle = place->tops[index].is_idle;
        break;
    }
    return 0;
}

__noinline int read_stack(__u64 now, __u32 pid) {
    struct stack_record* record = stack_record_in_progress();
    if (!record) return 0;
    copy_pages(record, SHORT_STACK_BYTES);
    recognise_top(pid);
    if (!may_copy_whole_stack(record, now)) return 0;
    record->site = 0;
    record->stack_length = 0;
    // glibc puts a thread's control block just above its stack, so the depth is all there is to copy.
    copy_pages(record, smaller(record->depth, WHOLE_STACK_BYTES));
    return 0;
}

// The tracer attaches this to a timer on each processor.
SEC("perf_event")
int on_sample(void* context) {
    struct thread* thread = current_target_thread();
    if (!thread || is_window_closed()) return 0;
    const __u64 now = bpf_ktime_get_ns();
    if (!settings.profiles) {
        const bool keeps_running =
            now - thread->awake_since >= settings.min_wait_ns || now - thread->ticked_at <= NEARBY_TICKS;
        thread->ticked_at = now;
        if (!keeps_running || !has_allowance(sample_allowance, now, SAMPLE_INTERVAL, SAMPLE_BURST)) return 0;
        spend_allowance(&sample_allowance, now, SAMPLE_INTERVAL);
    }
    struct stack_record* record = new_stack_record();
    if (!record) return 0;
    read_registers();
    copy_pages(record, smaller(record->depth, WHOLE_STACK_BYTES));
    notice_running(thread, now);
    emit_with_stack(thread, record, RECORD_SAMPLE, now);
    return 0;
}

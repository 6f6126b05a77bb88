// No read or write may pass unseen. So where probes can be preempted, the tracer loads that probe several
// times and attaches the copies in a row. The first that runs does the work, and a witness after the last one
// ends the window if none did.
#pragma once

#include "output.h"

// Each leaves its turn in the thread, so that the next can tell whether this event has been taken.
enum { FIRST_TURN = 1, WITNESS_TURN = FIRST_TURN + SPARE_COPIES + 1 };

static __always_inline __u8 own_turn(void) {
    return FIRST_TURN + settings.copy;
}

// Returns the turn before, or 0 for a new thread. Another task's event counts as taken by the first copy.
static __always_inline __u8 take_turn(__u8 turn) {
    struct meter* meter = settings.meters ? own_meter() : NULL;
    if (meter) ++meter->spare_runs;
    const __u64 ids = bpf_get_current_pid_tgid();
    const __u32 global_tid = ids;
    struct thread* thread = may_be_target(ids >> 32) ? bpf_map_lookup_elem(&threads, &global_tid) : NULL;
    if (!thread) return FIRST_TURN;
    const __u8 before = thread->turn;
    thread->turn = turn;
    return before;
}

static __always_inline bool is_taken_by_earlier_copy(void) {
    if (!settings.copy) return false;
    const __u8 before = take_turn(own_turn());
    return before != 0 && before < own_turn();
}

static __always_inline void bear_witness(void) {
    if (take_turn(WITNESS_TURN) != WITNESS_TURN || is_window_closed()) return;
    count(COUNTER_SKIPPED_TRANSFERS);
    shared.window_closed_at = bpf_ktime_get_ns();
}

// No read or write may pass unseen, so where probes can be preempted three are attached to each, in a row:
// the first, a spare that does its work if it was skipped, and a witness that ends the window if both were.
#pragma once

#include "output.h"

// Each leaves its number in the thread, so the next can tell whether this event has been taken.
enum probe_turn { TURN_NONE_YET, TURN_FIRST, TURN_SPARE, TURN_WITNESS };

// Returns the turn before. Another task's event needs nothing more, as if the first probe had taken it.
static __always_inline __u8 take_turn(enum probe_turn turn) {
    struct meter* meter = settings.meters ? own_meter() : NULL;
    if (meter) ++meter->spare_runs;
    const __u64 ids = bpf_get_current_pid_tgid();
    const __u32 global_tid = ids;
    struct thread* thread = may_be_target(ids >> 32) ? bpf_map_lookup_elem(&threads, &global_tid) : NULL;
    if (!thread) return TURN_FIRST;
    const __u8 before = thread->turn;
    thread->turn = turn;
    return before;
}

static __always_inline bool is_left_to_spare(void) {
    return take_turn(TURN_SPARE) != TURN_FIRST;
}

static __always_inline void bear_witness(void) {
    if (take_turn(TURN_WITNESS) != TURN_WITNESS || is_window_closed()) return;
    count(COUNTER_SKIPPED_TRANSFERS);
    shared.window_closed_at = bpf_ktime_get_ns();
}

// The parts of output.h that the verifier should check only once.
#include "output.h"

_Static_assert(sizeof(struct message_record) <= LONGEST_JOURNAL_ENTRY, "a message must fit a journal");

__noinline int flush_journal(__u32 slot, __u64 now) {
    volatile struct journal* journal = bpf_map_lookup_elem(&journals, &slot);
    if (!journal || journal->is_in_use || !journal->length || is_window_closed()) return 0;
    journal->is_in_use = 1;
    const __u64 length = journal->length;
    if (length <= sizeof journal->records) {
        struct record_header* header = (struct record_header*)&journal->header;
        const __u64 size = __builtin_offsetof(struct journal, records) + length;
        fill_header(header, size, RECORD_JOURNAL, now);
        journal->slot = slot;
        if (try_output(header, size)) {
            // In this order, so that the tracer never takes the old length for the new generation's.
            journal->length = 0;
            ++journal->generation;
        } else {
            close_window(now);
        }
    }
    journal->is_in_use = 0;
    return 0;
}

__noinline int emit_missed_switch(__u64 now) {
    const __u32 global_tid = bpf_get_current_pid_tgid();
    struct thread* thread = bpf_map_lookup_elem(&threads, &global_tid);
    if (thread) emit_resumed(thread, now, true);
    return 0;
}

// When a connection's unread segments arrived, so that an ordinary one needs no record of its own. Plain C,
// for the kernel and for user space. TCP adds at one end, and the socket's reader drops from the other.
#pragma once

#include "recognise.h"

enum { MOST_KEPT_SEGMENTS = 32 };

struct kept_segment {
    __u64 time;  // 0 for none.
    __u32 first_sequence;
    __u32 end_sequence;
};

struct kept_segments {
    __u32 added;
    __u32 dropped;
    struct kept_segment ring[MOST_KEPT_SEGMENTS];
};

PORTABLE_INLINE bool segment_holds(const struct kept_segment* segment, __u32 sequence) {
    return sequence - segment->first_sequence < segment->end_sequence - segment->first_sequence;
}

// The number of the first segment that is not wholly before this byte.
PORTABLE_INLINE __u32 first_unread_segment(const struct kept_segments* kept, __u32 sequence) {
    __u32 number = kept->dropped;
    for (int turn = 0; turn < MOST_KEPT_SEGMENTS && number != kept->added; ++turn, ++number) {
        if ((__s32)(kept->ring[number % MOST_KEPT_SEGMENTS].end_sequence - sequence) > 0) break;
    }
    return number;
}

// 0 if that byte's segment was not kept.
PORTABLE_INLINE __u64 kept_arrival(const struct kept_segments* kept, __u32 sequence) {
    const __u32 number = first_unread_segment(kept, sequence);
    const struct kept_segment* segment = &kept->ring[number % MOST_KEPT_SEGMENTS];
    return number != kept->added && segment_holds(segment, sequence) ? segment->time : 0;
}

// Follows ONC RPC record marking (RFC 5531, section 11) through one direction of a TCP stream, and keeps each
// message's first bytes. Plain C, for the kernel and for user space. The caller hands over one chunk of the
// stream at a time and steps until it is used up; no step loops, so that the BPF verifier can follow it.
#pragma once

#include "recognise.h"

enum {
    HEAD_BYTES = 512,
    // The verifier adds the largest offset to the largest length, so a head needs this much room.
    HEAD_ROOM = 2 * HEAD_BYTES,
    MARK_BYTES = 4,
    RECORD_START_BYTES = MARK_BYTES + (int)RPC_CHECKED_BYTES,
    // A guess that is wrong skips this much of the stream, so it is little more than the largest usual WRITE.
    LONGEST_GUESSED_FRAGMENT = (4 << 20) + 4096,
    // Searching costs per byte. Each buffer earns one credit, which keeps a busy non-RPC socket cheap.
    SEARCH_COST = 16,
    MOST_SEARCH_DEBT = 256 * SEARCH_COST,
    PROXY_FIRST_WORD = 0x0d0a0d0a,
    PROXY_REST_BYTES = 12,
};

#define LAST_FRAGMENT 0x80000000U

enum framer_state {
    FRAMER_LOST,     // The place in the stream is not known.
    FRAMER_BETWEEN,  // The next byte begins a message.
    FRAMER_IN_MARK,
    FRAMER_IN_FRAGMENT,
    FRAMER_IN_PROXY_HEADER,
    FRAMER_IN_PROXY_ADDRESSES,
};

// All zeros is a stream joined at an unknown place.
struct framer {
    __u64 message_bytes;
    __u32 remaining;  // Of the fragment.
    __u32 mark;
    __u16 head_length;
    __u16 search_debt;
    __u8 state;
    __u8 mark_length;
    __u8 head_closed;  // Bytes were passed unseen, so the head cannot grow.
    __u8 checked;      // This message's header is valid.
    __u8 guessing;     // No header has been checked since the place was guessed.
    __u8 resynced;     // This message is the first since then.
    __u8 anchored;     // The place is certain, and not merely bytes that look like a message.
    __u8 at_stream_start;
};

struct chunk {
    __u64 address;
    __u64 length;
    __u64 skipped;  // Grows by the bytes that belong to no message.
    __u8 opaque;    // The bytes passed, but cannot be looked at.
    __u8 unreadable;
    __u8 starts_buffer;  // The first chunk of a read or write, where a message is likely to begin.
    __u8 is_lone_mark;   // The reader asked for just four bytes, so it takes them for a record mark.
    __u8 expect_replies;
};

enum framer_step {
    STEP_ADVANCED,
    STEP_MESSAGE_BEGINS,  // With the chunk's next byte.
    STEP_MESSAGE_ENDED,   // Its head and size stay until the next step.
    STEP_PLACE_LOST,
};

#ifdef __bpf__
#include <bpf/bpf_helpers.h>
// Keeps the compiler from proving a bound that the verifier then cannot see.
#define HIDE_FROM_OPTIMISER(value) asm volatile("" : "+r"(value))
#define COPY_FROM_CHUNK(to, length, address) (bpf_probe_read_user(to, length, (const void*)(address)) == 0)
#else
#define HIDE_FROM_OPTIMISER(value) (void)(value)
// NOLINTNEXTLINE(performance-no-int-to-ptr): a chunk's address is an integer because the kernel's is.
#define COPY_FROM_CHUNK(to, length, address) (__builtin_memcpy(to, (const void*)(address), length), true)
#endif

PORTABLE_INLINE __u64 smaller(__u64 left, __u64 right) {
    return left < right ? left : right;
}

PORTABLE_INLINE void chunk_advance(struct chunk* chunk, __u64 bytes) {
    chunk->address += bytes;
    chunk->length -= bytes;
    chunk->starts_buffer = 0;
}

PORTABLE_INLINE void chunk_skip(struct chunk* chunk, __u64 bytes) {
    chunk->skipped += bytes;
    chunk_advance(chunk, bytes);
}

// Copies the chunk's next bytes to `head + offset` without consuming them.
PORTABLE_INLINE bool chunk_copy(struct chunk* chunk, __u8* head, __u64 offset, __u64 length) {
    if (chunk->opaque) return false;
    HIDE_FROM_OPTIMISER(offset);
    HIDE_FROM_OPTIMISER(length);
    if (offset > HEAD_BYTES || length > HEAD_BYTES) return false;
    if (COPY_FROM_CHUNK(head + offset, length, chunk->address)) return true;
    chunk->opaque = 1;
    chunk->unreadable = 1;
    return false;
}

PORTABLE_INLINE void framer_start_of_stream(struct framer* framer) {
    framer->state = FRAMER_BETWEEN;
    framer->anchored = 1;
    framer->at_stream_start = 1;
}

PORTABLE_INLINE bool framer_in_message(const struct framer* framer) {
    return framer->state == FRAMER_IN_MARK || framer->state == FRAMER_IN_FRAGMENT;
}

PORTABLE_INLINE enum framer_step framer_lose_place(struct framer* framer) {
    const bool had_place = framer->state != FRAMER_LOST && !framer->guessing;
    framer->state = FRAMER_LOST;
    framer->anchored = 0;
    framer->at_stream_start = 0;
    return had_place ? STEP_PLACE_LOST : STEP_ADVANCED;
}

PORTABLE_INLINE enum framer_step framer_reject(struct framer* framer, struct chunk* chunk) {
    chunk->skipped += framer->message_bytes + framer->mark_length;
    return framer_lose_place(framer);
}

// Bytes went by that no chunk stands for. A message that ends with them has no time to report.
PORTABLE_INLINE enum framer_step framer_gap(struct framer* framer, __u32 bytes) {
    if (framer->state != FRAMER_IN_FRAGMENT || !framer->checked || bytes > framer->remaining ||
        (bytes == framer->remaining && (framer->mark & LAST_FRAGMENT) == 0)) {
        return framer_lose_place(framer);
    }
    if (bytes == framer->remaining) {
        framer->state = FRAMER_BETWEEN;
        return STEP_MESSAGE_ENDED;
    }
    framer->remaining -= bytes;
    framer->message_bytes += bytes;
    framer->head_closed = 1;
    return STEP_ADVANCED;
}

PORTABLE_INLINE bool is_whole_record_start(const __u8* bytes, bool expect_replies) {
    if (bytes[0] != LAST_FRAGMENT >> 24) return false;
    const __u32 length = big_endian_word(bytes) & ~LAST_FRAGMENT;
    if (length > LONGEST_GUESSED_FRAGMENT) return false;
    return expect_replies ? is_rpc_reply(bytes + MARK_BYTES, length)
                          : is_rpc_call(bytes + MARK_BYTES, length);
}

// The first of `offsets` positions in `head` at which a record starts, or `offsets`.
#ifdef __bpf__
// Its own program to the verifier, which would otherwise walk the loop once for each way to get here.
int find_record_in_scratch(__u32 offsets);
#define FIND_RECORD(head, offsets, expect_replies) ((__u32)find_record_in_scratch(offsets))
#else
static inline __u32 find_record(const __u8* head, __u32 offsets, bool expect_replies) {
    __u32 offset = 0;
    while (offset < offsets && !is_whole_record_start(head + offset, expect_replies)) ++offset;
    return offset;
}
#define FIND_RECORD find_record
#endif

PORTABLE_INLINE void framer_guess(struct framer* framer, bool anchored) {
    framer->state = FRAMER_BETWEEN;
    framer->guessing = 1;
    framer->anchored = anchored;
}

PORTABLE_INLINE void framer_search(struct framer* framer, struct chunk* chunk, __u8* head) {
    if (chunk->starts_buffer && !chunk->opaque) {
        if (framer->search_debt > 0) --framer->search_debt;
        framer_guess(framer, chunk->is_lone_mark);
        return;
    }
    const __u64 window = smaller(chunk->length, HEAD_BYTES);
    if (window < RECORD_START_BYTES || framer->search_debt >= MOST_SEARCH_DEBT ||
        !chunk_copy(chunk, head, 0, window)) {
        chunk_skip(chunk, chunk->length);
        return;
    }
    framer->search_debt += SEARCH_COST;
    const __u32 offsets = window - RECORD_START_BYTES + 1;
    const __u32 found = FIND_RECORD(head, offsets, chunk->expect_replies);
    chunk_skip(chunk, found);
    if (found < offsets) framer_guess(framer, false);
}

PORTABLE_INLINE enum framer_step framer_begin_message(struct framer* framer) {
    framer->state = FRAMER_IN_MARK;
    framer->message_bytes = 0;
    framer->head_length = 0;
    framer->mark_length = 0;
    framer->head_closed = 0;
    framer->checked = 0;
    framer->resynced = 0;
    return STEP_MESSAGE_BEGINS;
}

PORTABLE_INLINE bool framer_check_header(struct framer* framer, const __u8* head) {
    // A reply's header is mostly zeros, and turns up by chance after a small number.
    const bool reply_allowed = !framer->guessing || (framer->mark & LAST_FRAGMENT) != 0;
    if (!is_rpc_call(head, framer->head_length) &&
        !(reply_allowed && is_rpc_reply(head, framer->head_length))) {
        return false;
    }
    framer->checked = 1;
    framer->resynced = framer->guessing;
    framer->guessing = 0;
    framer->at_stream_start = 0;
    framer->search_debt = 0;
    return true;
}

PORTABLE_INLINE enum framer_step framer_after_bytes(struct framer* framer, struct chunk* chunk,
                                                    const __u8* head) {
    const bool ended = framer->remaining == 0 && (framer->mark & LAST_FRAGMENT) != 0;
    const bool can_check = ended || framer->head_closed || framer->head_length >= RPC_CHECKED_BYTES;
    if (!framer->checked && can_check && !framer_check_header(framer, head)) {
        return framer_reject(framer, chunk);
    }
    if (ended) {
        framer->state = FRAMER_BETWEEN;
        return STEP_MESSAGE_ENDED;
    }
    if (framer->remaining == 0) {
        framer->state = FRAMER_IN_MARK;
        framer->mark_length = 0;
    }
    return STEP_ADVANCED;
}

PORTABLE_INLINE enum framer_step framer_read_mark(struct framer* framer, struct chunk* chunk, __u8* head) {
    // The room past the head holds the mark, since an earlier fragment may have filled the head itself.
    const __u64 length = smaller(chunk->length, MARK_BYTES - framer->mark_length);
    if (!chunk_copy(chunk, head, HEAD_BYTES, length)) return framer_reject(framer, chunk);
    const __u64 earlier = framer->mark_length > 0 ? framer->mark : 0;
    framer->mark = (earlier << 32 | big_endian_word(head + HEAD_BYTES)) >> (32 - 8 * length);
    framer->mark_length += length;
    chunk_advance(chunk, length);
    if (framer->mark_length < MARK_BYTES) return STEP_ADVANCED;

    if (framer->mark == PROXY_FIRST_WORD && framer->at_stream_start) {
        framer->state = FRAMER_IN_PROXY_HEADER;
        return STEP_ADVANCED;
    }
    framer->remaining = framer->mark & ~LAST_FRAGMENT;
    // An empty fragment that is not the last would let a run of zeros pass for a message.
    if (framer->mark == 0 || (framer->guessing && framer->remaining > LONGEST_GUESSED_FRAGMENT)) {
        return framer_reject(framer, chunk);
    }
    framer->state = FRAMER_IN_FRAGMENT;
    return framer_after_bytes(framer, chunk, head);
}

PORTABLE_INLINE enum framer_step framer_read_fragment(struct framer* framer, struct chunk* chunk,
                                                      __u8* head) {
    __u64 length = smaller(chunk->length, framer->remaining);
    // A wrong guess should consume as little as it can, since a real message may be close behind.
    if (framer->guessing) length = smaller(length, RPC_CHECKED_BYTES);
    const __u64 wanted = framer->head_closed ? 0 : smaller(length, HEAD_BYTES - framer->head_length);
    if (wanted > 0) {
        if (chunk_copy(chunk, head, framer->head_length, wanted)) {
            framer->head_length += wanted;
        } else {
            framer->head_closed = 1;
        }
    }
    framer->remaining -= length;
    framer->message_bytes += length;
    chunk_advance(chunk, length);
    return framer_after_bytes(framer, chunk, head);
}

// HAProxy's PROXY protocol, version 2: a signature, four bytes that end in a length, then the addresses.
PORTABLE_INLINE enum framer_step framer_read_proxy_header(struct framer* framer, struct chunk* chunk,
                                                          __u8* head) {
    const __u64 length = smaller(chunk->length, PROXY_REST_BYTES - framer->head_length);
    if (!chunk_copy(chunk, head, framer->head_length, length)) return framer_reject(framer, chunk);
    framer->head_length += length;
    chunk_advance(chunk, length);
    if (framer->head_length < PROXY_REST_BYTES) return STEP_ADVANCED;
    if (big_endian_word(head) != 0x000d0a51 || big_endian_word(head + 4) != 0x5549540a) {
        return framer_reject(framer, chunk);
    }
    framer->remaining = big_endian_word(head + 8) & 0xffff;
    framer->state = FRAMER_IN_PROXY_ADDRESSES;
    return STEP_ADVANCED;
}

PORTABLE_INLINE void framer_skip_proxy_addresses(struct framer* framer, struct chunk* chunk) {
    const __u64 length = smaller(chunk->length, framer->remaining);
    framer->remaining -= length;
    chunk_advance(chunk, length);
    if (framer->remaining == 0) framer->state = FRAMER_BETWEEN;
}

// `chunk` must not be empty, and `head` must have HEAD_ROOM bytes.
PORTABLE_INLINE enum framer_step framer_step(struct framer* framer, struct chunk* chunk, __u8* head) {
    switch (framer->state) {
        case FRAMER_BETWEEN: return framer_begin_message(framer);
        case FRAMER_IN_MARK: return framer_read_mark(framer, chunk, head);
        case FRAMER_IN_FRAGMENT: return framer_read_fragment(framer, chunk, head);
        case FRAMER_IN_PROXY_HEADER: return framer_read_proxy_header(framer, chunk, head);
        case FRAMER_IN_PROXY_ADDRESSES: framer_skip_proxy_addresses(framer, chunk); return STEP_ADVANCED;
        default: framer_search(framer, chunk, head); return STEP_ADVANCED;
    }
}

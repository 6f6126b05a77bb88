// One finished read or write, as either set of hooks hands it to the framing.
#pragma once

#include "sockets.h"

struct transfer {
    // Where the bytes are: in `chunk`, then in the rest of the iovecs, then in the rest of the mmsghdrs.
    struct chunk chunk;
    __u64 first_iovec;  // Of a msghdr, or 0.
    __u64 next_iovec;
    __u64 iovecs_left;
    __u64 bytes_left;  // Of this buffer, not counting `chunk`.
    __u64 next_mmsghdr;
    __u64 mmsghdrs_left;
    __u64 peer_name;  // The address of this buffer's sockaddr, or 0.

    __u64 returned_at;
    __u64 datagram_offset;
    __u32 sequence;  // Of the next byte.
    __u8 is_udp;
    __u8 in_datagram;
    __u8 socket_flags;  // The message flags that do not depend on the message.

    // A copy, so that two threads that write to one socket at once cannot mix their messages.
    struct stream stream;
    struct socket_addresses socket_addresses;
    __u32 journal;
    __u32 messages_found;
    __u8 needs_flush;
    __u8 began_call;
    __u8 place_lost;
    __u8 saw_tls;
    __u8 read_rx;
    __u8 by_rx_listener;

    struct message_record record;
    __u8 head_room[HEAD_ROOM - HEAD_BYTES];
};

SHARED_MAP(transfers, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct transfer, 1);

struct user_iovec {
    __u64 base;
    __u64 length;
};

struct user_msghdr_layout {
    __u64 name;
    __u32 name_length;
    __u64 iovecs;
    __u64 iovec_count;
    __u64 control;
    __u64 control_length;
    __u32 flags;
};

struct user_mmsghdr_layout {
    struct user_msghdr_layout header;
    __u32 bytes;
};

// Global functions cannot take pointers before Linux 5.12, so each one looks this up.
static __always_inline struct transfer* current_transfer(void) {
    const __u32 zero = 0;
    return bpf_map_lookup_elem(&transfers, &zero);
}

// Starts on a buffer of `bytes` that the caller describes next, by `chunk` or by iovecs.
static __always_inline void begin_buffer(struct transfer* transfer, __u64 bytes) {
    transfer->bytes_left = bytes;
    transfer->chunk.starts_buffer = 1;
    transfer->in_datagram = transfer->is_udp;
    transfer->datagram_offset = 0;
    if (!transfer->is_udp) return;
    transfer->record.bytes = bytes;
    transfer->record.head_length = 0;
}

static __always_inline void use_msghdr(struct transfer* transfer, const struct user_msghdr_layout* header) {
    transfer->first_iovec = transfer->next_iovec = header->iovecs;
    transfer->iovecs_left = header->iovec_count;
    transfer->peer_name = header->name_length > 0 ? header->name : 0;
}

// Walks the transfer's bytes and emits a record for each message. Returns 0 if there were too many to finish.
int frame_transfer(void);
// Adds the transfer's Rx packet to a record that is still in the journal. Returns 0 if it needs its own.
int sum_rx_packet(void);
// Emits the stream's current message, with these extra flags.
int emit_stream_message(__u32 flags);

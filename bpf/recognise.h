// Tells RPC from other bytes by content. Plain C, for the kernel and for user space.
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define PORTABLE_INLINE static inline __attribute__((always_inline, unused))

enum {
    // Up to the length of a call's credentials (RFC 5531, section 9).
    RPC_CHECKED_BYTES = 32,
    RPC_SHORTEST_REPLY = 20,
    RPC_LONGEST_AUTH = 400,
    RX_HEADER_BYTES = 28,
    RX_TYPE_OFFSET = 20,
    RX_TYPE_DATA = 1,
    RX_HIGHEST_SECURITY_INDEX = 6,  // The variant of rxgk that kAFS speaks.
    RX_JUMBO_DATA_BYTES = 1412,
    RX_JUMBO_HEADER_BYTES = 4,
};

PORTABLE_INLINE __u32 big_endian_word(const __u8* bytes) {
    return (__u32)bytes[0] << 24 | (__u32)bytes[1] << 16 | (__u32)bytes[2] << 8 | bytes[3];
}

PORTABLE_INLINE bool is_auth_header(const __u8* bytes) {
    const __u32 flavor = big_endian_word(bytes);
    // IANA's assigned flavors: AUTH_NONE to AUTH_TLS, and the private and pseudo flavors of Sun's range.
    const bool assigned = flavor <= 7 || (flavor >= 200000 && flavor < 400000);
    return assigned && big_endian_word(bytes + 4) <= RPC_LONGEST_AUTH;
}

PORTABLE_INLINE bool is_rpc_call(const __u8* head, __u32 length) {
    return length >= RPC_CHECKED_BYTES && big_endian_word(head + 4) == 0 && big_endian_word(head + 8) == 2 &&
           is_auth_header(head + 24);
}

PORTABLE_INLINE bool is_rpc_reply(const __u8* head, __u32 length) {
    if (length < RPC_SHORTEST_REPLY || big_endian_word(head + 4) != 1) return false;
    const __u32 denied = big_endian_word(head + 8);
    if (denied == 0) return is_auth_header(head + 12);
    return denied == 1 && big_endian_word(head + 12) <= 1;
}

// Only a first sieve, by type and security index; the decoder in user space is stricter.
PORTABLE_INLINE bool is_rx_packet(const __u8* head, __u32 length) {
    return length >= RX_HEADER_BYTES && head[RX_TYPE_OFFSET] >= 1 && head[RX_TYPE_OFFSET] <= 13 &&
           head[23] <= RX_HIGHEST_SECURITY_INDEX;
}

// For a DATA packet: its sequence number is 1, and its flags say that the client sent it.
PORTABLE_INLINE bool is_first_rx_request_packet(const __u8* head) {
    return big_endian_word(head + 12) == 1 && (head[RX_TYPE_OFFSET + 1] & 1) != 0;
}

// Where the header of a jumbogram's last packet is, or 0 if it holds only one.
PORTABLE_INLINE __u64 last_jumbo_header_offset(__u64 length) {
    const __u64 stride = RX_JUMBO_DATA_BYTES + RX_JUMBO_HEADER_BYTES;
    if (length < RX_HEADER_BYTES + stride) return 0;
    return length - (length - RX_HEADER_BYTES) % stride - RX_JUMBO_HEADER_BYTES;
}

// A record type from change_cipher_spec to application_data, then major version 3 (RFC 8446, 5.1).
PORTABLE_INLINE bool is_tls_record(__u32 first_word) {
    const __u32 type = first_word >> 24;
    return type >= 20 && type <= 23 && (first_word >> 16 & 0xff) == 3 && (first_word >> 8 & 0xff) <= 4;
}

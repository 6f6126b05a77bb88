// What the probes on sockets share.
#pragma once

#include "output.h"

static __always_inline void map_ipv4(__u8* address, __be32 ipv4) {
    const __u32 words[4] = {0, 0, bpf_htonl(0xffff), ipv4};
    __builtin_memcpy(address, words, sizeof words);
}

static __always_inline void read_addresses(struct socket_addresses* addresses, struct sock* socket) {
    addresses->local_port = KERNEL_READ(socket, __sk_common.skc_num);
    addresses->peer_port = bpf_ntohs(KERNEL_READ(socket, __sk_common.skc_dport));
    if (bpf_core_field_exists(socket->__sk_common.skc_v6_daddr) &&
        KERNEL_READ(socket, __sk_common.skc_family) == AF_INET6) {
        BPF_CORE_READ_INTO(&addresses->local, socket, __sk_common.skc_v6_rcv_saddr);
        BPF_CORE_READ_INTO(&addresses->peer, socket, __sk_common.skc_v6_daddr);
    } else {
        map_ipv4(addresses->local, KERNEL_READ(socket, __sk_common.skc_rcv_saddr));
        map_ipv4(addresses->peer, KERNEL_READ(socket, __sk_common.skc_daddr));
    }
}

static __always_inline __u32 network_namespace_of(struct sock* socket) {
    return KERNEL_READ(socket, __sk_common.skc_net.net, ns.inum);
}

// Another process can have the same port on another address.
static __always_inline bool is_bound_to(const struct port_value* bound, const __u8* local) {
    struct port_value actual;
    __builtin_memcpy(&actual, local, sizeof actual);
    __u32 any_bits = 0;
    __u32 differences = 0;
#pragma unroll
    for (int word = 0; word < 4; ++word) {
        any_bits |= bound->address[word];
        differences |= bound->address[word] ^ actual.address[word];
    }
    return any_bits == 0 || differences == 0;
}

// No tracepoint tells of the end of any other socket, which shows only when its memory is used for another.
static __always_inline bool is_plain_tcp(const struct socket_summary* socket) {
    return !socket->is_udp && !socket->is_multipath;
}

// True for a TCP connection to a port on which a target listens. A closed one has only inet_sport left.
static __always_inline bool is_on_target_port(struct sock* socket) {
    const __u16 port = bpf_ntohs(KERNEL_READ((struct inet_sock*)socket, inet_sport));
    const struct port_key key = {network_namespace_of(socket), port, 0};
    const struct port_value* bound = bpf_map_lookup_elem(&ports, &key);
    if (!bound) return false;
    struct socket_addresses addresses __attribute__((aligned(8)));
    read_addresses(&addresses, socket);
    return is_bound_to(bound, addresses.local);
}

static __always_inline void describe_socket(struct socket_record* record,
                                            const struct connection* connection) {
    __builtin_memset(record, 0, sizeof *record);
    record->summary = connection->summary;
    record->header.pid = connection->summary.pid;
}

static __always_inline void emit_socket(const struct connection* connection, enum record_kind kind,
                                        __u32 tid) {
    struct socket_record record;
    describe_socket(&record, connection);
    record.header.tid = tid;
    emit(&record.header, sizeof record, kind, bpf_ktime_get_ns());
}

static __always_inline bool writes(long number) {
    return number == SYS_WRITE || number == SYS_WRITEV || number == SYS_SENDTO || number == SYS_SENDMSG ||
           number == SYS_SENDMMSG || number == SYS_SENDFILE;
}

static __always_inline bool moves_bytes(long number) {
    return number == SYS_READ || number == SYS_READV || number == SYS_RECVFROM || number == SYS_RECVMSG ||
           number == SYS_RECVMMSG || number == SYS_SPLICE || writes(number);
}

// Without hooks on system calls: notes in the current thread which read or write it is about to sleep in.
int note_sleep_in_transfer(__u64 now, __u32 interruptible);

// Has the arrival probes watch the port that a target's socket is bound to.
int watch_port(__u64 kernel_socket, __u32 is_udp);

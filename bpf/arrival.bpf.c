// What happens to a target's sockets outside its threads: packets arrive and are resent, connections end.
#include "sockets.h"

#define ETHERTYPE_IPV4 0x0800
#define ETHERTYPE_VLAN 0x8100
#define ETHERTYPE_IPV6 0x86dd
#define IPV6_FRAGMENT 44
#define UDP_HEADER_BYTES 8

struct ipv4_header {
    __u8 version_and_length, service;
    __be16 total_length, identification, fragment;
    __u8 time_to_live, protocol;
    __be16 checksum;
    __be32 source, destination;
};

struct ipv6_header {
    __be32 flow;
    __be16 payload_length;
    __u8 next_header, hop_limit;
    __u8 source[16], destination[16];
};

struct ipv6_fragment_header {
    __u8 next_header, reserved;
    __be16 offset;
    __be32 identification;
};

__noinline int watch_port(__u64 kernel_socket, __u32 is_udp) {
    struct sock* socket = (struct sock*)kernel_socket;
    struct socket_addresses addresses __attribute__((aligned(8)));
    read_addresses(&addresses, socket);
    const struct port_key key = {network_namespace_of(socket), addresses.local_port, is_udp};
    if (key.port == 0) return 0;
    struct port_value value;
    __builtin_memcpy(&value, addresses.local, sizeof value);
    const struct port_value* known = bpf_map_lookup_elem(&ports, &key);
    const bool any_ipv4 = value.address[2] == bpf_htonl(0xffff) && value.address[3] == 0;
    if (known && is_bound_to(known, addresses.local)) return 0;
    // A port has room for one address, so two become "any".
    if (any_ipv4 || known) __builtin_memset(&value, 0, sizeof value);
    if (bpf_map_update_elem(&ports, &key, &value, BPF_ANY) != 0) count(COUNTER_TABLE_OVERFLOWS);
    return 0;
}

static __always_inline struct connection* known_connection(struct sock* socket) {
    const __u64 key = (__u64)socket;
    struct connection* connection = bpf_map_lookup_elem(&connections, &key);
    return connection && is_plain_tcp(&connection->summary) ? connection : NULL;
}

// False if the tracer must be told of the segment instead.
static __always_inline bool keep_segment(struct connection* connection, const struct segment_record* segment,
                                         __u64 now) {
    struct kept_segments* kept = &connection->kept;
    const struct stream* inbound = &connection->streams[0];
    // TCP dropped the latest one after all, and this is its resend.
    if (kept->added != kept->dropped &&
        kept->ring[(kept->added - 1) % MOST_KEPT_SEGMENTS].first_sequence == segment->first_sequence)
        --kept->added;
    if (inbound->framer.state == FRAMER_BETWEEN && inbound->next_sequence == segment->first_sequence)
        connection->reports_segments = 0;
    if (segment->may_fill_hole || segment->fills_window || !connection->summary.carries_rpc ||
        kept->added - kept->dropped >= MOST_KEPT_SEGMENTS)
        connection->reports_segments = 1;
    if (connection->reports_segments) return false;
    kept->ring[kept->added % MOST_KEPT_SEGMENTS] =
        (struct kept_segment){now, segment->first_sequence, segment->end_sequence};
    // The reader runs outside the socket's lock, and must not see the count before the entry.
    asm volatile("" ::: "memory");
    ++kept->added;
    return true;
}

static __always_inline void note_segment(struct sock* socket, struct sk_buff* packet) {
    struct connection* connection = known_connection(socket);
    // Data can come before the target has accepted the connection, let alone read from it.
    if (!connection && !is_on_target_port(socket)) return;
    if (connection && !connection->summary.carries_rpc && connection->summary.undecoded_bytes > 0) return;

    struct tcp_skb_cb* control = (struct tcp_skb_cb*)packet->cb;
    struct tcp_sock* tcp = (struct tcp_sock*)socket;
    if (connection && connection->send_state == SEND_STALLED &&
        KERNEL_READ(control, ack_seq) == KERNEL_READ(tcp, write_seq)) {
        connection->send_state = SEND_DRAINED;
        emit_socket(connection, RECORD_SEND_DRAINED, 0);
    }
    const __u32 expected = KERNEL_READ(tcp, rcv_nxt);
    const __u32 end = KERNEL_READ(control, end_seq);
    // Acknowledgements, duplicates and segments past a hole give the target nothing new to read.
    if ((__s32)(end - expected) <= 0 || (__s32)(KERNEL_READ(control, seq) - expected) > 0) return;

    struct segment_record record;
    __builtin_memset(&record, 0, sizeof record);
    record.kernel_socket = (__u64)socket;
    record.first_sequence = expected;
    record.end_sequence = end;
    record.may_fill_hole = KERNEL_READ(tcp, out_of_order_queue.rb_node) != NULL;
    const __u32 window_end = KERNEL_READ(tcp, rcv_wup) + KERNEL_READ(tcp, rcv_wnd);
    record.fills_window = (__s32)(window_end - end) < (__s32)(end - expected);
    const __u64 now = bpf_ktime_get_ns();
    if (!connection || !keep_segment(connection, &record, now))
        emit(&record.header, sizeof record, RECORD_SEGMENT_ARRIVED, now);
}

SEC("tp_btf/tcp_probe")
int BPF_PROG(on_segment, struct sock* socket, struct sk_buff* packet) {
    METERED(IN_TASK, note_segment(socket, packet));
}

// These two return the length of the IP headers before a UDP header, or 0 if none follows.
static __always_inline __u32 parse_ipv4(const void* data, struct socket_addresses* addresses) {
    struct ipv4_header header;
    if (bpf_probe_read_kernel(&header, sizeof header, data) != 0 || header.protocol != IPPROTO_UDP ||
        (bpf_ntohs(header.fragment) & 0x1fff) != 0) {
        return 0;
    }
    map_ipv4(addresses->peer, header.source);
    map_ipv4(addresses->local, header.destination);
    return (header.version_and_length & 0xf) * 4;
}

static __always_inline __u32 parse_ipv6(const void* data, struct socket_addresses* addresses) {
    struct ipv6_header header;
    if (bpf_probe_read_kernel(&header, sizeof header, data) != 0) return 0;
    __builtin_memcpy(addresses->peer, header.source, sizeof header.source);
    __builtin_memcpy(addresses->local, header.destination, sizeof header.destination);
    if (header.next_header == IPPROTO_UDP) return sizeof header;
    struct ipv6_fragment_header fragment;
    if (header.next_header != IPV6_FRAGMENT ||
        bpf_probe_read_kernel(&fragment, sizeof fragment, data + sizeof header) != 0 ||
        fragment.next_header != IPPROTO_UDP || (bpf_ntohs(fragment.offset) & ~7) != 0) {
        return 0;
    }
    return sizeof header + sizeof fragment;
}

static __always_inline int note_packet(struct sk_buff* packet) {
    __be16 ethertype = packet->protocol;
    // Most packets of the machine end here.
    if (ethertype == bpf_htons(ETHERTYPE_IPV4) &&
        KERNEL_READ((struct iphdr*)packet->data, protocol) != IPPROTO_UDP)
        return 0;
    const void* data = BPF_CORE_READ(packet, data);
    __u32 offset = 0;
    if (ethertype == bpf_htons(ETHERTYPE_VLAN)) {
        bpf_probe_read_kernel(&ethertype, sizeof ethertype, data + 2);
        offset = 4;
    }
    struct datagram_arrival_record record;
    __builtin_memset(&record, 0, sizeof record);
    __u32 ip_length = 0;
    if (ethertype == bpf_htons(ETHERTYPE_IPV4)) ip_length = parse_ipv4(data + offset, &record.addresses);
    if (ethertype == bpf_htons(ETHERTYPE_IPV6)) ip_length = parse_ipv6(data + offset, &record.addresses);
    offset += ip_length + UDP_HEADER_BYTES;
    const __u32 linear_bytes = packet->len - packet->data_len;
    __be16 udp[3];
    if (ip_length == 0 || offset > linear_bytes ||
        bpf_probe_read_kernel(udp, sizeof udp, data + offset - UDP_HEADER_BYTES) != 0) {
        return 0;
    }
    const struct port_key key = {KERNEL_READ(packet, dev, nd_net.net, ns.inum), bpf_ntohs(udp[1]), 1};
    const struct port_value* bound = bpf_map_lookup_elem(&ports, &key);
    if (!bound || !is_bound_to(bound, record.addresses.local)) return 0;

    record.network_namespace = key.network_namespace;
    record.addresses.peer_port = bpf_ntohs(udp[0]);
    record.addresses.local_port = key.port;
    record.bytes = bpf_ntohs(udp[2]) - UDP_HEADER_BYTES;
    record.has_prefix = offset + sizeof record.prefix <= linear_bytes &&
                        bpf_probe_read_kernel(record.prefix, sizeof record.prefix, data + offset) == 0;
    emit(&record.header, sizeof record, RECORD_DATAGRAM_ARRIVED, bpf_ktime_get_ns());
    return 0;
}

SEC("tp_btf/netif_receive_skb")
int BPF_PROG(on_packet, struct sk_buff* packet) {
    METERED(IN_SOFT_INTERRUPT, note_packet(packet));
}

static __always_inline void note_retransmit(struct sock* socket, struct sk_buff* packet) {
    const struct connection* connection = known_connection(socket);
    if (!connection || !connection->summary.carries_rpc) return;
    struct socket_record record;
    describe_socket(&record, connection);
    record.resent_segments = KERNEL_READ((struct tcp_skb_cb*)packet->cb, tcp_gso_segs);
    emit(&record.header, sizeof record, RECORD_RETRANSMIT, bpf_ktime_get_ns());
}

SEC("tp_btf/tcp_retransmit_skb")
int on_retransmit(const __u64* arguments) {
    const struct trace_event_raw_tcp_retransmit_skb* event = NULL;
    if (bpf_core_field_exists(event->err) && (int)((const volatile __u64*)arguments)[2] != 0) return 0;
    UNPREEMPTED(IN_TASK, note_retransmit((struct sock*)arguments[0], (struct sk_buff*)arguments[1]));
}

static __always_inline __u32 unread_bytes(struct tcp_sock* tcp) {
    return KERNEL_READ(tcp, rcv_nxt) - KERNEL_READ(tcp, copied_seq);
}

// A server that is full closes a connection as it accepts it, often before the first call has come.
static __always_inline bool is_turned_away(struct sock* socket) {
    const __u32 most_jiffies = 100;
    struct tcp_sock* tcp = (struct tcp_sock*)socket;
    if (unread_bytes(tcp) > 0) return true;
    const __u32 opened = KERNEL_READ((struct inet_connection_sock*)socket, icsk_ack.lrcvtime);
    return KERNEL_READ(tcp, bytes_received) == 0 && (__u32)bpf_jiffies64() - opened < most_jiffies;
}

static __always_inline void note_own_close(struct sock* socket) {
    if (!is_on_target_port(socket)) return;
    const struct thread* thread = current_target_thread();
    if (!thread) return;
    // A peer's reset is handled in whichever task happens to be running.
    struct pt_regs* saved = saved_registers();
    const long number = KERNEL_READ(saved, REGISTER_SYSTEM_CALL);
    if ((number != SYS_CLOSE && number != SYS_SHUTDOWN) || !is_turned_away(socket)) return;
    struct socket_record record;
    __builtin_memset(&record, 0, sizeof record);
    record.header.pid = thread->pid;
    record.header.tid = thread->tid;
    read_addresses(&record.summary.addresses, socket);
    record.summary.addresses.local_port = bpf_ntohs(KERNEL_READ((struct inet_sock*)socket, inet_sport));
    emit(&record.header, sizeof record, RECORD_SOCKET_DROPPED, bpf_ktime_get_ns());
}

static __always_inline void note_state(struct sock* socket, int old_state, int new_state) {
    if (new_state == TCP_LISTEN && current_target_thread()) watch_port(address_of(socket), 0);
    if (old_state != TCP_ESTABLISHED || KERNEL_READ_BITS(socket, sk_protocol) != IPPROTO_TCP) return;
    if (new_state == TCP_FIN_WAIT1 || new_state == TCP_CLOSE) note_own_close(socket);
    const struct connection* connection = known_connection(socket);
    if (!connection || !connection->summary.carries_rpc) return;
    struct socket_record record;
    describe_socket(&record, connection);
    record.kernel_socket = (__u64)socket;
    record.unread_bytes = unread_bytes((struct tcp_sock*)socket);
    record.unread_sequence = KERNEL_READ((struct tcp_sock*)socket, copied_seq);
    record.unread_arrived = kept_arrival(&connection->kept, record.unread_sequence);
    emit(&record.header, sizeof record, RECORD_SOCKET_CLOSING, bpf_ktime_get_ns());
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(on_state, struct sock* socket, int old_state, int new_state) {
    UNPREEMPTED(IN_TASK, note_state(socket, old_state, new_state));
}

static __always_inline __u32 is_cut_off(const struct stream* stream) {
    return framer_in_message(&stream->framer) && !stream->framer.guessing;
}

static __always_inline void forget_connection(struct sock* socket) {
    const struct connection* connection = known_connection(socket);
    if (!connection) return;
    const __u64 key = (__u64)socket;
    struct socket_record record;
    describe_socket(&record, connection);
    record.kernel_socket = key;
    record.messages_cut_off = is_cut_off(&connection->streams[0]) + is_cut_off(&connection->streams[1]);
    emit_always(&record.header, sizeof record, RECORD_SOCKET_DESTROYED, bpf_ktime_get_ns());
    bpf_map_delete_elem(&connections, &key);
}

// It has spare copies, or the next socket at this address could be taken for this connection.
SEC("tp_btf/tcp_destroy_sock")
int BPF_PROG(on_destroy, struct sock* socket) {
    UNPREEMPTED(IN_TASK, forget_connection(socket));
}

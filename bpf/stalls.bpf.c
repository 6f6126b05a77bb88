// A look at one connection, which the tracer runs itself while the other probes see nothing.
#include "sockets.h"

// True if it is a served one, and has not been read since an earlier look found input waiting.
SEC("raw_tp")
int BPF_PROG(is_neglected, __u64 kernel_socket) {
    const __u64 key = kernel_socket;
    struct connection* connection = bpf_map_lookup_elem(&connections, &key);
    if (!connection) return 0;
    const struct socket_summary* summary = &connection->summary;
    if (summary->is_udp || !summary->is_served || !summary->carries_rpc) return 0;
    struct tcp_sock* tcp = (struct tcp_sock*)kernel_socket;
    struct kept_segment* waiting = &connection->watched_input;
    const __u32 first = BPF_CORE_READ(tcp, copied_seq);
    const bool stands_still = waiting->time != 0 && waiting->first_sequence == first;
    waiting->first_sequence = first;
    waiting->end_sequence = BPF_CORE_READ(tcp, rcv_nxt);
    // The peer's FIN counts as one.
    if (!stands_still) waiting->time = waiting->end_sequence - first > 1 ? bpf_ktime_get_ns() : 0;
    return stands_still;
}

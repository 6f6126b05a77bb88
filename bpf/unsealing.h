// Reading an rxkad request in the server's own buffer, after the server has decrypted it. No key is read.
#pragma once

#include "output.h"

enum {
    // Both are powers of two. Rx serves calls in about the order of their arrival.
    MOST_SEALED_REQUESTS = 512,
    SEALED_REQUESTS_IN_VIEW = 32,
};

// A call's first packet, as recvmsg left it.
struct sealed_request {
    __u64 wire_header;  // Its address, which the data follows. 0 once there is nothing more to learn.
    __u64 iovecs;
    __u32 call[3];  // These three are as on the wire.
    __u32 serial;
    __u64 blocks[2];
};

struct sealed_queue {
    __u32 added;
    __u32 oldest;
    struct sealed_request ring[MOST_SEALED_REQUESTS];
};

// Both by process id.
SHARED_MAP(sealed_queues, BPF_MAP_TYPE_HASH, __u32, struct sealed_queue, 16);
SHARED_MAP(dispatchers, BPF_MAP_TYPE_HASH, __u32, struct dispatcher_sites, MOST_PROCESSES_WITH_UPROBES);

// Adds the transfer's Rx packet to its process's queue, if it begins an encrypted call.
int note_sealed_request(void);
// Emits the requests in that queue that have been decrypted since. Only in a thread of the process.
int look_at_sealed_requests(__u32 pid, __u64 now);

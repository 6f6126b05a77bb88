// Map `dispatchers`, which the tracer fills: what the uprobe must know of each place that it is attached to.
#pragma once

#include <linux/types.h>

enum { MOST_DISPATCHERS = 8, MOST_PROCESSES_WITH_UPROBES = 32, SMALLEST_PAGE_BYTES = 4096 };

struct dispatcher_site {
    // It tells a process's sites apart wherever the program is loaded. Linux 5.10 has no attachment cookies.
    __u32 page_offset;
    __s32 opcode_offset;  // These two are from the stack pointer.
    __s32 xdr_offset;
};

struct dispatcher_sites {
    struct dispatcher_site sites[MOST_DISPATCHERS];
};

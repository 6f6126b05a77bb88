#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace rpcscope::source {

/// Opens the event for one processor. Returns the descriptor, or -1 with errno set.
inline int open_perf_event(perf_event_attr attributes, pid_t pid, int processor) {
    attributes.size = sizeof attributes;
    return static_cast<int>(
        syscall(SYS_perf_event_open, &attributes, pid, processor, -1, PERF_FLAG_FD_CLOEXEC));
}

}  // namespace rpcscope::source

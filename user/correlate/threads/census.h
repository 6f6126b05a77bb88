#pragma once

#include "base/bounded_cache.h"
#include "correlate/threads/thread.h"

namespace rpcscope::correlate {

class Accountant;

/// What a process's workers were doing at one instant. Only long pauses count, so any other worker is `busy`.
struct Census {
    std::uint32_t blocked = 0;
    std::uint32_t spare =
        0;  ///< Waiting for work in the pool. One that polls can take only its own sockets'.
    std::uint32_t runnable = 0;
    std::uint32_t busy = 0;
    /// A thread that is not known as a worker waits for a processor. It may accept, or be new.
    bool has_runnable_helper = false;
    std::shared_ptr<const Holder> occupant;  ///< A blocked one at the commonest place, or else a running one.
    /// A thread that is not known as a worker, and is held up by a lock or a disk. It may be the listener.
    std::shared_ptr<const Holder> blocked_helper;
    std::shared_ptr<const Holder> stopped;  ///< Any thread that was stopped.

    static Census take(const Accountant& accountant, std::uint32_t pid, Time instant);
};

/// By process and instant. Calls that wait side by side ask about the same few instants.
using Censuses = BoundedCache<std::pair<std::uint32_t, Duration::rep>, Census>;

}  // namespace rpcscope::correlate

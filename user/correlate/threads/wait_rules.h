#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "base/bounded_cache.h"
#include "correlate/threads/pause.h"
#include "events/quality.h"

namespace rpcscope::correlate {

/// Decides what a blocked thread was waiting for, from what has been learned of its place, lock and socket.
class WaitRules {
  public:
    explicit WaitRules(MissCounts& missed) : missed_(missed) {}

    /// The object lasts as long as this one, but may stand for another place once its process is forgotten.
    WaitPlace& place_of(const ThreadBlocked& blocked);
    void forget_process(std::uint32_t pid);

    /// Calls come in on this socket, so it leads to a client and not to a back end.
    void note_served(SocketId socket) { served_sockets_.touch(socket); }
    /// The process has a socket on which calls could come.
    void note_listener(std::uint32_t pid) { listeners_.insert(pid); }
    /// The thread runs under this outermost function.
    void note_entry(const ThreadBlocked& blocked, std::uint64_t entry);
    /// Ties a wait that has just ended to the back end whose data ended it, if any did.
    void note_back_end(Pause& pause, const ThreadResumed& resumed);
    /// Several threads have queued at this condition variable, as they do at a lock.
    void note_turn_taking(const Pause& pause) {
        condition_locks_.touch({pause.cause.pid, pause.cause.address});
    }

    /// The phase of a blocked pause, if it was part of a call. Empty if the thread was idle.
    [[nodiscard]] std::optional<Phase> phase_of(const Pause& pause) const;
    [[nodiscard]] bool is_idle(const Pause& pause) const { return pause.could_be_idle() && !phase_of(pause); }
    /// The same, or nothing is known of its place and that has the shape of an idle one.
    [[nodiscard]] bool looks_idle(const Pause& pause) const;
    /// True if the stack passes through a request handler, so that the thread is working.
    [[nodiscard]] bool is_in_handler(const Pause& pause) const;
    /// The same for a thread that is running.
    [[nodiscard]] bool is_in_handler(std::uint32_t pid, const PlaceShape& shape) const;
    /// True if other threads have the same outermost function as this blocked one.
    [[nodiscard]] bool is_in_pool(const Pause& pause) const;
    /// True for a wait that is for a lock even if the thread had no call.
    [[nodiscard]] bool is_known_lock(const Pause& pause) const;
    [[nodiscard]] static Lock lock_of(const Pause& pause);

  private:
    struct Nothing {};

    struct Entry {
        std::uint32_t tid = 0;
        bool is_shared = false;
    };

    /// The latest back end to answer after a long silence.
    struct Recovery {
        Label back_end;
        Time silent_since{};
        Time at{};
    };

    [[nodiscard]] Phase phase_of_condition(const Pause& pause) const;

    MissCounts& missed_;
    absl::flat_hash_map<std::uint64_t, WaitPlace*> places_;
    std::deque<WaitPlace> storage_;
    std::vector<WaitPlace*> unused_;
    WaitPlace overflow_;
    Recovery recovery_;
    absl::flat_hash_set<std::uint32_t> listeners_;
    BoundedCache<std::pair<std::uint32_t, std::uint64_t>, Entry> entries_{7 * 1024};
    BoundedCache<SocketId, Nothing> served_sockets_{14 * 1024};
    BoundedCache<std::pair<std::uint32_t, std::uint64_t>, Nothing> condition_locks_{7 * 1024};
};

}  // namespace rpcscope::correlate

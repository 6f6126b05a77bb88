#pragma once

#include "correlate/threads/accountant.h"

// Explains the stretches in which a call had no thread of its own, by what the server's threads were doing at
// a few instants in them. Each function adds to `blockers`, and nothing for a short stretch.
namespace rpcscope::correlate::blockers {

using Blockers = std::vector<Blocker>;

inline constexpr Duration shortest_stretch = std::chrono::milliseconds(4);

/// A stretch of one phase of a call.
struct Stretch {
    std::uint32_t pid = 0;
    Phase phase = Phase::socket_queue;
    TimeSpan span;
};

/// Input lay in this socket. `reader` is the thread that went on to read it, or null if none has.
void explain_unread(const Accountant& accountant, const Stretch& stretch, SocketId socket,
                    const Thread* reader, Blockers& blockers);

/// The call had been read, and was queued for a worker. Unless `is_certain`, it may have had one unseen.
void explain_queue(const Accountant& accountant, const Stretch& stretch, bool is_certain, Blockers& blockers);

/// The call waited while this thread served those that it had read with it.
void explain_turn(const Accountant& accountant, const Stretch& stretch, const Thread& thread,
                  Blockers& blockers);

/// The peer had room for more of the reply, and none was sent. `sender` is null if any worker could send it.
void explain_silence(const Accountant& accountant, const Stretch& stretch, const Thread* sender,
                     Blockers& blockers);

}  // namespace rpcscope::correlate::blockers

#pragma once

#include <span>
#include <vector>

#include "correlate/calls/open_call.h"

// A checkpoint is the correlator's state, written as the events that still matter: names, the messages of
// the open calls, and each thread's latest pauses. It is made of events, so that a recording does not depend
// on the correlator's own types. docs/serve.md has the limits.
namespace rpcscope::correlate::checkpoint {

/// While a protocol has more calls open, new ones keep no messages.
inline constexpr std::size_t most_calls = 2048;

/// `thread` has moved this message of `call`, which is null if it belongs to no open call.
void keep_message(const Event& message, Thread& thread, OpenCall* call, bool has_room);
void keep_wake(const FutexWake& wake, const ThreadTable& threads);

/// The names, these calls' messages, the threads' pauses and `others`, in order of time.
std::vector<Event> write(const ThreadTracker& threads, std::span<const OpenCallHandle> calls,
                         std::vector<Event> others, Time now);

}  // namespace rpcscope::correlate::checkpoint

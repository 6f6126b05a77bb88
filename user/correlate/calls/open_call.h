#pragma once

#include <memory>
#include <vector>

#include "correlate/calls/call_clock.h"
#include "events/event.h"

namespace rpcscope::correlate {

/// A message of an open call, kept for checkpoints.
struct KeptMessage {
    Event event;
    MessageMark previous;  ///< The message that the same thread moved before it.
};

/// A call that has not ended, in either protocol.
struct OpenCall {
    enum class Stage : std::uint8_t {
        receiving,
        working,  ///< `worker` has it, or will once the calls read with it are answered.
        left,     ///< Its reader has moved on. A client's call: it has been sent.
        sending,  ///< The reply, or a client's call.
        ended,
    };

    Call call;
    CallClock clock;
    Time ready_at{};  ///< When a worker could first have taken it.
    /// A served call: the thread that is known to be on it. A client's call: its caller.
    ThreadHandle worker;
    std::shared_ptr<const CallRef> awaited_as;  ///< A client's call: its entry in `worker->awaited`.
    Time last_activity{};
    bool confirmed = false;  ///< It is not file data, or another protocol, that happens to look like a call.

    // For the inline model, which Rx never follows.
    Stage stage = Stage::receiving;
    Time work_from{};  ///< Time::max() while it waits behind a call of the same read.

    std::vector<KeptMessage> messages;
    bool has_all_messages = true;  ///< As far as a reader needs them to match its reply.

    [[nodiscard]] bool is_served() const { return call.id.role == Role::server; }
};

using OpenCallHandle = std::shared_ptr<OpenCall>;

}  // namespace rpcscope::correlate

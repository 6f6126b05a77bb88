#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "correlate/call.h"
#include "correlate/known_names.h"
#include "correlate/wait.h"
#include "events/quality.h"
#include "events/trace.h"

namespace rpcscope::correlate {

/// Something that the target or a peer sent again, and that no call's record holds.
struct Retransmission {
    enum class Kind : std::uint8_t {
        duplicate_reply,
        tcp_retransmit,
        // A DATA packet of an Rx call that has ended, or that is not reported.
        rx_resend_sent,
        rx_resend_received,
    };

    Kind kind = Kind::duplicate_reply;
    Flow flow;
    std::optional<Procedure> procedure;
    std::uint32_t segments = 1;  ///< For tcp_retransmit.
};

enum class ThreadModel : std::uint8_t { unknown, inline_calls, hand_off };

constexpr std::string_view name_of(ThreadModel model) {
    return enum_name(model, "unknown", "inline", "hand-off");
}

struct TracedProcess {
    std::uint32_t pid = 0;
    std::string name;
    ThreadModel model = ThreadModel::unknown;
};

/// A thread in a wait that is not idle.
struct BlockedThread {
    ThreadRef thread;
    Wait wait;
    std::optional<CallRef> call;
    bool began_before_trace = false;  ///< So the wait is longer than its `duration` says.
    bool is_working = false;          ///< It is on a call, even if that call was never seen.
};

/// Input on a served socket that no thread has taken, so that it belongs to no call yet.
struct UnreadInput {
    SocketState socket;
    Duration waited{};
    std::vector<Blocker> blockers;
};

/// A peer that the target keeps calling, and that has sent nothing back.
struct SilentPeer {
    std::uint32_t pid = 0;
    Endpoint peer;
    Duration silence{};
};

/// Evidence that belongs to no call. A BlockedThread here was found at work, and its wait has now ended or
/// can be followed no further. Nor can UnreadInput.
using Notice = std::variant<CpuThrottled, ConnectionsDropped, BlockedThread, UnreadInput>;

/// Threads that wait for each other. Each waits for a lock that the next holds, and the last for the first's.
struct Deadlock {
    std::vector<BlockedThread> threads;
};

/// Where a thread was running at one tick of the sampling timer.
struct CpuSample {
    ThreadRef thread;
    StackRef stack;
    std::optional<CallRef> call;  ///< What it was serving.
};

/// Keeps the calls and locks of a trace apart from those of the traces that it is merged with.
struct Numbering {
    std::uint32_t part = 0;
    std::uint64_t serials_used = 0;
};

/// One of several merged traces.
struct TracePart {
    std::vector<std::string> files;
    TraceStarted start;
    Duration duration{};
    std::vector<TracedProcess> processes;
    std::uint64_t first_serial = 0;
    std::uint64_t last_serial = 0;
};

/// What is known about the trace as a whole, and the target's state at its end.
struct TraceFacts {
    TraceStarted start;
    Duration duration{};
    Duration untraced{};  ///< The part of it between windows.
    std::vector<TracedProcess> processes;
    std::vector<BlockedThread> blocked_threads;
    /// Workers that have run for long in a call that was not seen. Each `wait` has the phase `cpu`.
    std::vector<BlockedThread> running_threads;
    std::vector<Deadlock> deadlocks;
    std::vector<SocketState> sockets;
    std::vector<UnreadInput> unread_input;
    std::vector<SilentPeer> silent_peers;
    std::vector<SocketUndecoded> undecoded_sockets;  ///< Those on which no message was ever recognised.
    std::uint64_t socket_drops = 0;
    MissCounts missed;
    std::uint64_t last_serial = 0;
    std::vector<TracePart> parts;  ///< Empty unless several traces were merged.
    KnownNames names;
    std::vector<std::string> warnings;  ///< About the input.
};

/// How things stand in the middle of a trace.
struct Snapshot {
    Time now{};
    TraceFacts facts;
    std::vector<Call> open_calls;        ///< The oldest, first to last.
    std::uint64_t open_calls_total = 0;  ///< With those left out.
    std::vector<LockWait> open_lock_waits;
};

/// Receives what the correlator works out. Calls come roughly in the order in which they end.
class ResultSink {
  public:
    virtual ~ResultSink() = default;

    virtual void on_start(const TraceStarted& /*started*/) {}
    virtual void on_call(const Call& call) = 0;
    virtual void on_lock_wait(const LockWait& /*wait*/) {}
    virtual void on_retransmission(const Retransmission& /*retransmission*/) {}
    virtual void on_sample(const CpuSample& /*sample*/) {}
    virtual void on_notice(const Notice& /*notice*/) {}
};

}  // namespace rpcscope::correlate

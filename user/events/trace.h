#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "events/address.h"
#include "events/quality.h"

// Events about the trace itself, and about the state of the target's sockets.
namespace rpcscope::inline events {

enum class SourceKind : std::uint8_t { live, capture };

constexpr std::string_view name_of(SourceKind kind) {
    return enum_name(kind, "live", "capture");
}

/// The first event of every stream.
struct TraceStarted {
    Time time{};
    WallTime wall_time{};
    SourceKind kind = SourceKind::live;
    std::string host;
    std::string kernel;
    /// Waits at least this long are reported one by one.
    Duration min_wait = std::chrono::milliseconds(1);
    Duration sample_period{};  ///< 0 without --profile.
};

/// Time has passed. The last one marks the end of the trace.
struct Tick {
    Time time{};
};

/// A trace begins in an open window. While that is closed, the source tells only of the lives of tasks, the
/// state of sockets and control groups, and the long waits that its watch finds.
struct WindowChanged {
    Time time{};
    bool is_open = false;
};

struct Missed {
    Time time{};
    Miss what = Miss::lost_events;
    std::uint64_t count = 1;
};

/// Something that the operator was told about what this trace lacks.
struct TraceWarning {
    Time time{};
    std::string text;
};

struct SocketState {
    std::uint32_t pid = 0;
    Flow flow;  ///< Without a peer for a listening or unconnected socket.
    bool listening = false;
    std::uint64_t unread_bytes = 0;    ///< For a listening socket: connections not yet accepted.
    std::uint64_t unsent_bytes = 0;    ///< Not yet sent, or not yet acknowledged.
    std::uint64_t drops = 0;           ///< Datagrams dropped at this socket since the trace began.
    std::uint64_t buffer_bytes = 0;    ///< A UDP socket's room for unread datagrams; 0 if it is not known.
    std::optional<Time> unread_since;  ///< When the oldest unread byte arrived, if that was seen.
};

/// Every TCP and UDP socket of the targets. It replaces the one before.
struct SocketSnapshot {
    Time time{};
    std::vector<SocketState> sockets;
};

/// Datagrams were dropped at a target's socket, most often because its buffer was full.
struct DatagramsDropped {
    Time time{};
    std::uint64_t count = 0;
};

/// A target turned connections away.
struct ConnectionsDropped {
    enum class Kind : std::uint8_t {
        closed,      ///< It closed one with a call unread, or as soon as it had accepted it.
        overflowed,  ///< Its queue of connections to accept was full.
    };

    Time time{};
    Kind kind = Kind::closed;
    std::uint32_t pid = 0;
    Flow flow;  ///< Without a peer if they overflowed.
    std::uint64_t count = 1;
};

/// A socket carried traffic, and none of it was RPC.
struct SocketUndecoded {
    Time time{};
    std::uint32_t pid = 0;
    Flow flow;
    std::uint64_t bytes = 0;
    bool looks_like_tls = false;
    bool is_multipath = false;
};

}  // namespace rpcscope::inline events

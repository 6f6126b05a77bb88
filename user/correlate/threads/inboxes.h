#pragma once

#include <optional>
#include <vector>

#include "base/bounded_cache.h"
#include "events/trace.h"
#include "events/traffic.h"

namespace rpcscope::correlate {

struct TimeSpan {
    Time from{};
    Time to{};

    [[nodiscard]] Duration length() const { return to - from; }
    [[nodiscard]] bool contains(Time time) const { return from <= time && time < to; }
};

/// How one socket has been read.
struct Inbox {
    /// A server that is merely busy never leaves a socket alone for this long.
    static constexpr Duration long_neglect = std::chrono::milliseconds(100);

    Time last_read{};
    std::uint32_t reader_tid = 0;
    std::uint32_t reads_in_a_row = 0;  ///< By that thread; 0 once a second one has read.
    /// Stretches in which input waited and none was read: the latest, and the latest long one.
    TimeSpan neglect;
    TimeSpan last_long_neglect;

    // From the latest look at the socket.
    std::optional<Time> unread_since;
    std::uint64_t unread_bytes = 0;
    Time looked_at{};

    [[nodiscard]] bool has_own_reader() const { return reads_in_a_row >= 8; }
};

class Inboxes {
  public:
    void note_read(const Transfer& read);
    void note_closing(const ConnectionEvent& closing);
    /// Returns the sockets on which calls or connections can come.
    std::vector<const SocketState*> note_snapshot(const SocketSnapshot& snapshot);

    /// At a gap, in which any socket may have been read.
    void forget_before(Time time);

    /// Null if nothing is known of it.
    [[nodiscard]] const Inbox* find(SocketId socket) const { return inboxes_.find(socket); }
    /// The served sockets that had input at the latest look, which has not been touched since.
    [[nodiscard]] std::vector<std::pair<SocketState, TimeSpan>> neglected() const;

  private:
    BoundedCache<SocketId, Inbox> inboxes_{14 * 1024};
    std::vector<SocketState> waiting_;
    Time latest_first_read_{};
    Time known_since_ = Time::min();
};

}  // namespace rpcscope::correlate

#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <deque>
#include <optional>

#include "base/bounded_cache.h"
#include "base/sliding_vector.h"
#include "base/time.h"
#include "events/address.h"

namespace rpcscope::source {

/// When each unread byte of each TCP connection came to be in order on the host.
class StreamArrivals {
  public:
    /// A time in which the receiver's full window held the sender up.
    struct Stall {
        Time start{};
        Time end{};
    };

    struct Segment {
        Time time{};
        std::uint32_t first_sequence = 0;
        std::uint32_t end_sequence = 0;
        bool may_fill_hole = false;  ///< It reaches to wherever the next one starts.
        bool fills_window = false;
        Stall window_stall{};  ///< Set by `add`, if one came just before it.
    };

    void add(std::uint64_t connection, Segment segment);
    /// Empty if it was not seen. Bytes are asked for in the order they are read, so earlier segments are
    /// dropped.
    std::optional<Time> find(std::uint64_t connection, std::uint32_t sequence);
    /// The same for the latest byte of a message, or else when a full window first held that message up.
    std::optional<Time> find_end(std::uint64_t connection, std::uint32_t sequence, Time message_began);
    /// When that byte came, or else the earliest after it that was seen. It drops nothing.
    [[nodiscard]] std::optional<Time> arrival_from(std::uint64_t connection, std::uint32_t sequence) const;
    void forget(std::uint64_t connection) { connections_.erase(connection); }
    /// Some segments were not seen, so the extent of one that filled a hole is no longer certain.
    void note_loss(Time time) { last_loss_ = time; }

  private:
    /// It inherits the first stall after `stalls_since` from the segments that are dropped.
    const Segment* find_segment(std::uint64_t connection, std::uint32_t sequence, Time stalls_since);

    BoundedCache<std::uint64_t, SlidingVector<Segment>> connections_{14 * 1024};
    std::size_t added_ = 0;
    Time last_loss_{};
};

/// When each unread datagram reached the host.
class DatagramArrivals {
  public:
    /// A peer's datagrams to one port.
    struct Queue {
        std::uint32_t network_namespace = 0;
        std::uint16_t local_port = 0;
        Endpoint peer;
    };

    struct Datagram {
        Time time{};
        Address destination;
        std::uint32_t bytes = 0;
        std::optional<std::uint64_t> prefix_hash;  ///< Empty if the driver kept the payload out of reach.
        // Of a read: the datagrams from the same peer that have no record of their own.
        std::uint32_t read_just_before = 0;
        std::uint32_t read_just_after = 0;
    };

    void add(const Queue& queue, const Datagram& datagram);
    /// The arrival of a datagram that has just been read. `socket_is_empty` says that no other is waiting.
    std::optional<Datagram> take(const Queue& queue, const Datagram& read, bool socket_is_empty);

    /// For the hooks on sockets, which are not told who sent a datagram.
    void remember_senders() { remembers_senders_ = true; }
    /// Who sent the one that has just been read. Empty if no arrival says so for certain.
    std::optional<Endpoint> take_sender(const Queue& port, const Datagram& read, bool socket_is_empty);

  private:
    bool remembers_senders_ = false;
    /// By port, and by content or else size; oldest first.
    BoundedCache<std::uint64_t, absl::InlinedVector<Endpoint, 1>> senders_{56 * 1024};
    BoundedCache<std::uint64_t, std::deque<Datagram>> queues_{7 * 1024};
    std::size_t added_ = 0;
    /// For each port, when its socket was last seen empty. What came before and was not read was dropped.
    BoundedCache<std::uint64_t, Time> emptied_{896};
};

}  // namespace rpcscope::source

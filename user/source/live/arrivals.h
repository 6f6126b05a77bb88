#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "events/address.h"
#include "events/recent_map.h"
#include "events/sliding_vector.h"
#include "events/time.h"

namespace rpcscope {

/// When each unread byte of each TCP connection came to be in order on the host.
class StreamArrivals {
  public:
    struct Segment {
        Time time{};
        std::uint32_t first_sequence = 0;
        std::uint32_t end_sequence = 0;
        bool may_fill_hole = false;  ///< It reaches to wherever the next one starts.
        bool fills_window = false;
        Time window_reopened{};  ///< Set by `add`: when the sender last went on after a full window.
    };

    void add(std::uint64_t connection, Segment segment);
    /// Bytes are asked for in the order they are read, so what lies before this one is forgotten.
    std::optional<Time> find(std::uint64_t connection, std::uint32_t sequence);
    /// Whether the receiver's window held the sender up between `time` and the byte that was found last.
    bool was_window_full_since(std::uint64_t connection, Time time);
    void forget(std::uint64_t connection) { connections_.erase(connection); }
    /// Some segments were not seen, so the extent of one that filled a hole is no longer certain.
    void note_loss(Time time) { last_loss_ = time; }

  private:
    RecentMap<std::uint64_t, SlidingVector<Segment>> connections_{14 * 1024};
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
    };

    void add(const Queue& queue, const Datagram& datagram);
    /// The arrival of a datagram that has just been read. `socket_is_empty` says that no other is waiting.
    std::optional<Datagram> take(const Queue& queue, const Datagram& read, bool socket_is_empty);

  private:
    RecentMap<std::uint64_t, std::deque<Datagram>> queues_{7 * 1024};
    std::size_t added_ = 0;
    /// For each port, when its socket was last seen empty. What came before and was not read was dropped.
    RecentMap<std::uint64_t, Time> emptied_{896};
};

}  // namespace rpcscope

#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>

#include "correlate/rx/rx_call.h"

namespace rpcscope::correlate {

struct RxChannel {
    std::optional<std::uint32_t> call_number;  ///< The latest, which may have ended.
    RxCallHandle call;
    std::optional<std::uint32_t> pinged_call;  ///< A call of the target's of which only pings have been seen.
    // Of that call, once it has ended.
    Procedure procedure;
    std::uint32_t highest_received = 0;
    std::uint32_t highest_sent = 0;
};

struct RxConnection {
    std::uint64_t key = 0;
    std::uint64_t serial = 0;  ///< Orders connections the same way in every run.
    std::array<RxChannel, 4> channels;
    std::optional<std::uint32_t> newest_peer_serial;
    /// The latest skip in the peer's serials, and how many of those packets have not turned up since.
    Time gap_at{};
    std::uint32_t missing_serials = 0;
    std::optional<SilentPeer> unanswered;  ///< Set while the target, as the caller, was the last to send.
    Time unanswered_since{};
    bool awaits_proof = false;  ///< The target has challenged or pinged the peer, and holds its calls back.
    Time last_activity{};

    /// Returns true if serials were skipped just before this packet.
    bool note_serial(const RxMessage& inbound);
    [[nodiscard]] bool has_lost_since(Time time) const { return missing_serials != 0 && gap_at > time; }
    RxChannel& channel_of(const RxPacket& packet) { return channels.at(packet.cid & RxPacket::channel_mask); }
};

/// True if the target is the side that answers the message's call.
inline bool is_served(const RxMessage& message) {
    return message.packet.from_client == (message.transfer.direction == Direction::inbound);
}

/// The Rx connections that have been seen lately.
class RxConnections {
  public:
    [[nodiscard]] bool is_full() const { return connections_.size() >= capacity; }
    /// Null if it is not known.
    [[nodiscard]] RxConnection* find(const RxMessage& message) const;
    RxConnection& add(const RxMessage& message);
    /// Its calls must have ended.
    void remove(const RxConnection& connection) { connections_.erase(std::uint64_t{connection.key}); }

    [[nodiscard]] std::vector<RxConnection*> oldest_first() const;
    [[nodiscard]] std::vector<RxConnection*> least_needed_first() const;

  private:
    static constexpr std::size_t capacity = 16 * 1024;

    absl::flat_hash_map<std::uint64_t, std::unique_ptr<RxConnection>> connections_;
    std::uint64_t connections_made_ = 0;
};

}  // namespace rpcscope::correlate

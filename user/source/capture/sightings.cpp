#include "source/capture/sightings.h"

#include <array>
#include <bit>

#include "events/hash.h"

namespace rpcscope::capture {
namespace {

/// Time enough to wait in the queue of a second interface.
constexpr Duration longest_passage = std::chrono::milliseconds(100);
/// Shorter than any timer that resends.
constexpr Duration longest_echo = std::chrono::milliseconds(2);

// The TTL and the checksums are left out, since they change on the way.
std::uint64_t fingerprint_of(const IpPacket& packet) {
    // Enough for TCP's timestamps, an XID, or an Rx serial.
    std::array<std::uint8_t, 40> start{};
    const auto seen = packet.payload.first(start.size()).seen;
    std::copy(seen.begin(), seen.end(), start.begin());
    const std::size_t checksum = packet.transport == Transport::tcp ? 16 : 6;
    start[checksum] = start[checksum + 1] = 0;

    StableHash hash;
    hash.add(packet.source).add(packet.destination).add(packet.id, packet.fragment_offset);
    for (const auto word : std::bit_cast<std::array<std::uint64_t, 5>>(start)) hash.add(word);
    return hash.add(packet.payload.length).value();
}

}  // namespace

bool Sightings::is_repeat(const IpPacket& packet) {
    const std::uint64_t fingerprint = fingerprint_of(packet);
    Sighting& earlier = recent_[fingerprint % recent_.size()];
    if (earlier.fingerprint == fingerprint) {
        const Duration since = std::chrono::abs(packet.times.last - earlier.time);
        if (earlier.vantage != packet.vantage && since <= longest_passage) return true;
        // A resend would have a new IP id. Without ids, only `-i any` gives reason to expect a repeat.
        const bool can_echo = packet.id != 0 || packet.vantage.kind == Vantage::Kind::any_unnamed;
        if (can_echo && since <= longest_echo) return true;
    }
    earlier = {fingerprint, packet.times.last, packet.vantage};
    return false;
}

}  // namespace rpcscope::capture

#include "source/capture/duplicate_filter.h"

#include <netinet/in.h>

#include <array>

#include "base/hash.h"

namespace rpcscope::source::capture {
namespace {

/// Time enough to wait in the queue of a second interface.
constexpr Duration longest_forwarding_delay = std::chrono::milliseconds(100);
/// Shorter than any timer that resends.
constexpr Duration longest_repeat_gap = std::chrono::milliseconds(2);

// The TTL and the checksums are left out, since they change on the way.
std::uint64_t fingerprint_of(const IpPacket& packet) {
    // Enough for TCP's timestamps, an XID, or an Rx serial. Copies with different snap lengths both show it.
    std::array<std::uint8_t, 28> start{};
    const auto seen = packet.payload.first(start.size()).seen;
    std::copy(seen.begin(), seen.end(), start.begin());
    const std::size_t checksum = packet.protocol == IPPROTO_TCP ? 16 : 6;
    start[checksum] = start[checksum + 1] = 0;

    return stable_hash(packet.source, packet.destination, packet.id, packet.fragment_offset, start,
                       packet.payload.length);
}

}  // namespace

bool DuplicateFilter::is_repeat(const IpPacket& packet) {
    const std::uint64_t fingerprint = fingerprint_of(packet);
    SeenPacket& earlier = recent_[static_cast<std::uint16_t>(fingerprint)];
    if (earlier.fingerprint == fingerprint) {
        const Duration since = std::chrono::abs(packet.times.last - earlier.time);
        if (earlier.vantage != packet.vantage && since <= longest_forwarding_delay) return true;
        // A resend would have a new IP id. Without ids, only `-i any` gives reason to expect a repeat.
        const bool can_repeat = packet.id != 0 || packet.vantage.kind == Vantage::Kind::any_unnamed;
        if (can_repeat && since <= longest_repeat_gap) return true;
    }
    earlier = {fingerprint, packet.times.last, packet.vantage};
    return false;
}

}  // namespace rpcscope::source::capture

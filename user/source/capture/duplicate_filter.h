#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>

#include "source/capture/packet.h"

namespace rpcscope::source::capture {

/// Tells a packet that is seen again, as it passes a bridge, a bond or a mirror port, from one that is
/// resent.
class DuplicateFilter {
  public:
    /// Remembers the packet, and says whether it had already been seen.
    bool is_repeat(const IpPacket& packet);

  private:
    struct SeenPacket {
        std::uint64_t fingerprint = 0;
        Time time{};
        Vantage vantage;
    };

    /// By 16 bits of the fingerprint. A repeat follows so closely that its slot is seldom taken meanwhile.
    absl::flat_hash_map<std::uint16_t, SeenPacket> recent_;
};

}  // namespace rpcscope::source::capture

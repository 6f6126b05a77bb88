#pragma once

#include <cstdint>
#include <vector>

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

    /// Indexed by fingerprint. A repeat follows so closely that its slot is seldom taken meanwhile.
    std::vector<SeenPacket> recent_ = std::vector<SeenPacket>(std::size_t{1} << 16);
};

}  // namespace rpcscope::source::capture

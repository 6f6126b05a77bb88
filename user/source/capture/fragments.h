#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <bitset>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "source/capture/packet.h"
#include "source/capture/timeline.h"

namespace rpcscope::source::capture {

/// Puts fragmented IP packets together again.
class Fragments {
  public:
    explicit Fragments(Timeline& timeline) : timeline_(timeline) {}

    /// The whole packet, if this fragment completes one. Its bytes last until the next is whole.
    std::optional<IpPacket> add(const IpPacket& fragment);
    void expire();
    void finish() { abandon_older_than(Time::max()); }

    /// How many packets never became whole.
    [[nodiscard]] std::uint64_t abandoned() const { return abandoned_; }

  private:
    static constexpr std::uint32_t longest_packet = 65536;
    static constexpr std::uint32_t block_bytes = 8;

    struct Progress {
        Interval times;
        std::optional<std::uint32_t> length;  ///< Known from the last fragment.
        std::uint32_t furthest = 0;
        std::uint32_t seen = longest_packet;  ///< The first byte that the snap length cut off.
        std::uint32_t block_count = 0;
        std::bitset<longest_packet / block_bytes> blocks;
    };
    struct Assembly {
        Progress progress;
        std::array<std::uint8_t, longest_packet> bytes;

        void add(const IpPacket& fragment);
        [[nodiscard]] bool is_whole() const;
    };
    using Table = absl::flat_hash_map<std::uint64_t, std::unique_ptr<Assembly>>;

    Table::iterator assembly_for(const IpPacket& fragment);
    void abandon_older_than(Time limit);
    void abandon(Table::iterator entry);

    Timeline& timeline_;
    Table assemblies_;
    std::vector<std::unique_ptr<Assembly>> spare_;
    std::unique_ptr<Assembly> latest_whole_;
    std::uint64_t abandoned_ = 0;
};

}  // namespace rpcscope::source::capture

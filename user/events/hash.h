#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "events/address.h"

namespace rpcscope {

/// Unlike Abseil's, this hash is the same in every run, so a replayed stream gives the same result.
class StableHash {
  public:
    StableHash& add(std::uint64_t word) {
        // The finaliser of SplitMix64.
        std::uint64_t mixed = (value_ ^ word) + 0x9e3779b97f4a7c15ULL;
        mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9ULL;
        mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebULL;
        value_ = mixed ^ (mixed >> 31);
        return *this;
    }

    StableHash& add(std::uint32_t high, std::uint32_t low) { return add(std::uint64_t{high} << 32 | low); }

    StableHash& add(const Address& address) {
        const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(address.bytes);
        return add(halves[0]).add(halves[1]);
    }

    StableHash& add(const Endpoint& endpoint) { return add(endpoint.address).add(endpoint.port); }

    [[nodiscard]] std::uint64_t value() const { return value_; }

  private:
    std::uint64_t value_ = 0;
};

}  // namespace rpcscope

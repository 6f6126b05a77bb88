#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>
#include <vector>

#include "unit/layers.h"

namespace rpcscope::fuzz {

using Bytes = std::vector<std::uint8_t>;
using View = std::span<const std::uint8_t>;

/// Stops the fuzzer, which saves the input, unless the claim holds.
inline void require(bool holds, const char* claim) {
    if (holds) return;
    (void)std::fprintf(stderr, "It is not true that %s.\n", claim);
    std::abort();
}

/// Removes a byte from the front, for one of the target's own choices. 0 if there is none.
inline std::uint8_t take_byte(View& input) {
    if (input.empty()) return 0;
    const std::uint8_t byte = input.front();
    input = input.subspan(1);
    return byte;
}

/// In an allocation of their own, so that ASan sees a read past their end.
inline Bytes copy_of(View bytes) {
    return {bytes.begin(), bytes.end()};
}

inline std::string_view text_of(View bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace rpcscope::fuzz

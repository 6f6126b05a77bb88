#pragma once

#include <cstdint>

// How a call names its file. These are numbers only: no name, and nothing that opens the file.
namespace rpcscope::inline events {

/// An AFS file or directory.
struct Fid {
    std::uint32_t volume = 0;
    std::uint32_t vnode = 0;
    std::uint32_t uniquifier = 0;

    bool operator==(const Fid&) const = default;
};

}  // namespace rpcscope::inline events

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

/// What one of NFS-Ganesha's file handles says. It is the same over NFSv3 and v4, although the handle is not.
struct GaneshaFile {
    std::uint64_t hash = 0;
    std::uint64_t inode = 0;  ///< 0 if the handle does not give it.
    std::uint16_t export_id = 0;

    bool operator==(const GaneshaFile&) const = default;
};

}  // namespace rpcscope::inline events

#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"

// Names that the traced host looked up for the numbers in calls. They hold for the whole trace.
namespace rpcscope::inline events {

/// Only under --paths.
struct FileNamed {
    Time time{};
    std::uint64_t file = 0;  ///< GaneshaFile::hash.
    std::string path;
};

struct VolumeNamed {
    Time time{};
    std::uint32_t volume = 0;
    std::string name;
    std::string partition;  ///< "/vicepa".
};

}  // namespace rpcscope::inline events

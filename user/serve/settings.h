#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"

namespace rpcscope::serve {

struct ListenAddress {
    std::string host = "127.0.0.1";  ///< Empty for every address of both families.
    std::uint16_t port = 9749;       ///< 0 for any that is free.
};

/// When the flight recorder saves a capture, and where.
struct CaptureSettings {
    std::string directory;
    Duration over = std::chrono::seconds(1);
    Duration interval = std::chrono::minutes(5);
    std::uint64_t quota_bytes = std::uint64_t{512} << 20;
};

}  // namespace rpcscope::serve

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "events/time.h"

namespace rpcscope {

/// What every subcommand that attaches the probes can be told.
struct LiveOptions {
    std::vector<std::uint32_t> pids;
    std::vector<std::string> comms;
    Duration min_wait = std::chrono::milliseconds(1);
    std::size_t buffer_bytes = std::size_t{32} << 20;  ///< A power of two.
    std::uint32_t max_connections = 8192;
    bool profile = false;
    std::vector<std::string> debug_directories;
    bool use_debuginfod = false;
};

}  // namespace rpcscope

#pragma once

#include <string>
#include <vector>

// Small valid inputs for each fuzzer, in the layout that its file describes.
#include "unit/layers.h"

namespace rpcscope::fuzz {

using Seeds = std::vector<std::string>;

Seeds framer_seeds();
Seeds oncrpc_seeds();
Seeds nfs4_seeds();
Seeds rx_seeds();
Seeds capture_seeds();
Seeds recording_seeds(const std::string& sample_path);
Seeds report_seeds();

}  // namespace rpcscope::fuzz

#pragma once

#include <string>

#include "serve/metrics.h"

namespace rpcscope::serve {

/// The metrics in Prometheus's text format, version 0.0.4. `now` tells how stale they are.
std::string exposition(const Metrics& metrics, Time now);

}  // namespace rpcscope::serve

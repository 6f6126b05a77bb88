#pragma once

#include <optional>
#include <string>
#include <vector>

#include "session/analysis.h"
#include "session/live_options.h"

namespace rpcscope::session {

struct TraceOptions : LiveOptions {
    std::optional<Duration> duration;
    Duration interval = std::chrono::seconds(1);
    std::vector<std::string> command;  ///< What follows `--`.
    std::optional<std::string> record;
    AnalysisOptions analysis;
};

/// Returns the exit status, or throws Failure.
int run_trace(const TraceOptions& options);

}  // namespace rpcscope::session

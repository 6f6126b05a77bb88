#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/analysis.h"
#include "cli/live_options.h"
#include "cli/parser.h"

namespace rpcscope {

struct TraceOptions : LiveOptions {
    std::optional<Duration> duration;
    Duration interval = std::chrono::seconds(1);
    std::vector<std::string> command;  ///< What follows `--`.
    std::optional<std::string> record;
    AnalysisOptions analysis;
};

void declare_options(Subcommand command, TraceOptions& options);
/// Returns the exit status, or throws Failure.
int run_trace(const TraceOptions& options);

}  // namespace rpcscope

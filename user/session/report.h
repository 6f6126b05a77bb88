#pragma once

#include <string>
#include <vector>

#include "session/analysis.h"

namespace rpcscope::session {

struct ReportOptions {
    std::vector<std::string> inputs;
    std::vector<std::string> debug_directories;
    AnalysisOptions analysis;
};

/// Returns the exit status, or throws Failure.
int run_report(const ReportOptions& options);

}  // namespace rpcscope::session

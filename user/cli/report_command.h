#pragma once

#include <string>
#include <vector>

#include "cli/analysis.h"
#include "cli/parser.h"

namespace rpcscope {

struct ReportOptions {
    std::vector<std::string> inputs;
    std::vector<std::string> debug_directories;
    AnalysisOptions analysis;
};

void declare_options(Subcommand command, ReportOptions& options);
/// Returns the exit status, or throws Failure.
int run_report(const ReportOptions& options);

}  // namespace rpcscope

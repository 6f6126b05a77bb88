#pragma once

#include "cli/live_options.h"
#include "cli/parser.h"
#include "report/filters.h"

namespace rpcscope {

struct TopOptions : LiveOptions {
    Filters filters;
    Duration window = std::chrono::seconds(10);
};

void declare_options(Subcommand command, TopOptions& options);
/// Returns the exit status, or throws Failure.
int run_top(const TopOptions& options);

}  // namespace rpcscope

#pragma once

#include "report/filters.h"
#include "session/live_options.h"

namespace rpcscope::top {

struct TopOptions : session::LiveOptions {
    report::Filters filters;
    Duration window = std::chrono::seconds(10);
};

/// Returns the exit status, or throws Failure.
int run_top(const TopOptions& options);

}  // namespace rpcscope::top

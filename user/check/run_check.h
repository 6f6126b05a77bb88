#pragma once

#include <optional>
#include <string>

#include "session/live_options.h"

namespace rpcscope::check {

struct CheckOptions : session::LiveOptions {
    std::optional<std::string> json;
};

/// Returns the exit status, or throws Failure.
int run_check(const CheckOptions& options);

}  // namespace rpcscope::check

#pragma once

#include <optional>
#include <string>

#include "cli/live_options.h"
#include "cli/parser.h"

namespace rpcscope {

struct CheckOptions : LiveOptions {
    std::optional<std::string> json;
};

void declare_options(Subcommand command, CheckOptions& options);
/// Returns the exit status, or throws Failure.
int run_check(const CheckOptions& options);

}  // namespace rpcscope

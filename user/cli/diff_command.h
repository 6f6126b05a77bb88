#pragma once

#include <optional>
#include <string>

#include "cli/parser.h"

namespace rpcscope {

struct DiffOptions {
    std::string before;
    std::string after;
    std::optional<std::string> json;
    std::optional<std::string> svg;
};

void declare_options(Subcommand command, DiffOptions& options);
/// Returns the exit status, or throws Failure.
int run_diff(const DiffOptions& options);

}  // namespace rpcscope

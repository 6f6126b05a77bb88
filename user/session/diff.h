#pragma once

#include <optional>
#include <string>

namespace rpcscope::session {

struct DiffOptions {
    std::string before;
    std::string after;
    std::optional<std::string> json;
    std::optional<std::string> svg;
};

/// Returns the exit status, or throws Failure.
int run_diff(const DiffOptions& options);

}  // namespace rpcscope::session

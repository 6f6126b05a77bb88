#pragma once

#include "cli/live_options.h"
#include "cli/parser.h"
#include "serve/settings.h"

namespace rpcscope {

struct ServeOptions : LiveOptions {
    ListenAddress listen;
    std::uint32_t most_peers = 0;
    CaptureSettings capture;     ///< The flight recorder is off without a directory.
    std::string capture_option;  ///< One that was given, and that means nothing without a directory.
};

void declare_options(Subcommand command, ServeOptions& options);
/// Returns the exit status, or throws Failure.
int run_serve(const ServeOptions& options);

}  // namespace rpcscope

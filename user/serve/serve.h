#pragma once

#include "serve/settings.h"
#include "session/live_options.h"

namespace rpcscope::serve {

struct ServeOptions : session::LiveOptions {
    ListenAddress listen;
    std::uint32_t most_peers = 0;
    CaptureSettings capture;     ///< The flight recorder is off without a directory.
    std::string capture_option;  ///< One that was given, and that means nothing without a directory.
};

/// Returns the exit status, or throws Failure.
int run_serve(const ServeOptions& options);

}  // namespace rpcscope::serve

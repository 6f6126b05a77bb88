#pragma once

#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "base/text.h"
#include "output/text/progress.h"

namespace rpcscope::output {

inline void warn(const std::string& text) {
    const Progress::Interruption interruption;
    std::fputs(("rpcscope: warning: " + printable(text) + '\n').c_str(), stderr);
}

/// Says nothing if that would mean waiting: standard error may be the very pipe that is blocked.
inline void warn_without_waiting(const std::string& text) {
    pollfd writable{.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&writable, 1, 0) == 1) warn(text);
}

}  // namespace rpcscope::output

#pragma once

#include <string>
#include <variant>
#include <vector>

#include "check/run_check.h"
#include "serve/serve.h"
#include "session/diff.h"
#include "session/report.h"
#include "session/trace.h"
#include "top/top.h"

namespace rpcscope::cli {

/// The answer to --help or --version.
struct Information {
    std::string text;
};

struct WrongUsage {
    std::string cause;
    std::string hint;
};

using Invocation =
    std::variant<Information, WrongUsage, session::TraceOptions, session::ReportOptions, session::DiffOptions,
                 top::TopOptions, serve::ServeOptions, check::CheckOptions>;

/// The arguments do not include the program's name.
Invocation parse_command_line(const std::vector<std::string>& arguments);

}  // namespace rpcscope::cli

#pragma once

#include <string>
#include <variant>
#include <vector>

#include "cli/check_command.h"
#include "cli/diff_command.h"
#include "cli/report_command.h"
#include "cli/serve_command.h"
#include "cli/top_command.h"
#include "cli/trace_command.h"

namespace rpcscope {

using Invocation = std::variant<Information, WrongUsage, TraceOptions, ReportOptions, DiffOptions, TopOptions,
                                ServeOptions, CheckOptions>;

/// The arguments do not include the program's name.
Invocation parse_command_line(const std::vector<std::string>& arguments);

}  // namespace rpcscope

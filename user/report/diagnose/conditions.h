#pragma once

#include <vector>

#include "report/report.h"

// The root findings that need no call to be slow.
namespace rpcscope::report::findings {

std::vector<Finding> error_storms(const Report& report);
std::vector<Finding> exhausted_sessions(const Report& report);
std::vector<Finding> dropped_connections(const Report& report);

}  // namespace rpcscope::report::findings

#pragma once

#include <vector>

#include "report/report.h"

namespace rpcscope {

/// What is wrong, by the rules in docs/findings.md. It reads nothing but the report, and ignores the
/// findings already in it.
std::vector<Finding> findings_of(const Report& report);

}  // namespace rpcscope

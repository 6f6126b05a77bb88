#pragma once

#include <string>

#include "output/terminal.h"
#include "report/report.h"

namespace rpcscope {

/// The report as an operator reads it: the costliest rows of each table, and nothing that is empty.
std::string text_summary(const Report& report, const Terminal& terminal);

}  // namespace rpcscope

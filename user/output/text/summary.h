#pragma once

#include <string>

#include "output/text/terminal.h"
#include "report/report.h"

namespace rpcscope::output {

/// The report as an operator reads it: the costliest rows of each table, and nothing that is empty.
std::string text_summary(const report::Report& report, const Terminal& terminal);

}  // namespace rpcscope::output

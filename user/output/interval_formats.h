#pragma once

#include <string>

#include "report/aggregate/period.h"

// The lines of `trace --interval`. docs/top.md explains each figure.
namespace rpcscope::output {

std::string interval_headings();
/// Fields without spaces or thousands separators, for awk.
std::string interval_text(const report::Interval& interval);
std::string interval_json(const report::Interval& interval);

}  // namespace rpcscope::output

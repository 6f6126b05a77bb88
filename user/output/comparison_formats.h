#pragma once

#include <string>
#include <string_view>

#include "output/terminal.h"
#include "report/comparison.h"

namespace rpcscope {

/// Reads back what report_json wrote. Throws Failure, naming the input, for anything else.
RunFigures read_run(std::string_view report_json, const std::string& name);

std::string comparison_json(const Comparison& comparison);
std::string comparison_text(const Comparison& comparison, const Terminal& terminal);
/// A flame graph of the later run, coloured by how each frame's time for one call has changed.
std::string comparison_svg(const Comparison& comparison);

/// "+12.3ms", "-850ns".
std::string change_text(Duration change);

}  // namespace rpcscope

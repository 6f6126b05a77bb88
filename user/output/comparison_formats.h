#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "output/text/terminal.h"
#include "report/compare/comparison.h"

namespace rpcscope::output {

/// Reads back what report_json wrote. Throws Failure, naming the input, for anything else.
report::RunFigures read_run(std::string_view report_json, const std::string& name);
/// The same from a stream. `read` fills a buffer, and says with how much.
report::RunFigures read_run(const std::function<std::size_t(std::span<char>)>& read, const std::string& name);

std::string comparison_json(const report::Comparison& comparison);
std::string comparison_text(const report::Comparison& comparison, const Terminal& terminal);
/// A flame graph of the later run, coloured by how each frame's time for one call has changed.
std::string comparison_svg(const report::Comparison& comparison);

/// "+12.3ms", "-850ns".
std::string change_text(Duration change);

}  // namespace rpcscope::output

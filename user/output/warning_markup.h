#pragma once

#include <string>
#include <vector>

#include "output/markup.h"
#include "report/report.h"

// The warnings at the top of a picture. They take a bounded room, and those that do not fit are counted.
namespace rpcscope::output {

/// All that makes a report less than it seems: what the tracer missed, and what is wrong with the input.
std::vector<std::string> warning_sentences(const report::Report& report);

/// For a page.
Markup warning_paragraphs(const std::vector<std::string>& sentences);
/// For SVG, which cannot wrap text. They are printable, and at most 120 columns wide.
std::vector<std::string> warning_lines(const std::vector<std::string>& sentences);

}  // namespace rpcscope::output

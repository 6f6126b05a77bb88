#pragma once

#include <string>

#include "check/examine.h"
#include "output/text/terminal.h"

namespace rpcscope::check {

std::string check_text(const Examination& examination, const output::Terminal& terminal);
/// As docs/schemas/check.schema.json describes it.
std::string check_json(const Examination& examination);

}  // namespace rpcscope::check

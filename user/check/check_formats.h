#pragma once

#include <string>

#include "check/examine.h"
#include "output/terminal.h"

namespace rpcscope {

std::string check_text(const Examination& examination, const Terminal& terminal);
/// As docs/schemas/check.schema.json describes it.
std::string check_json(const Examination& examination);

}  // namespace rpcscope

#pragma once

#include <string>

#include "report/report.h"

namespace rpcscope {

/// The document that docs/schemas/report.schema.json describes, in plain ASCII.
std::string report_json(const Report& report);

}  // namespace rpcscope

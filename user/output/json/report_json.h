#pragma once

#include <string>

#include "report/report.h"

namespace rpcscope::output {

inline constexpr std::string_view report_schema = "rpcscope.report/1";

/// The document that docs/schemas/report.schema.json describes, in plain ASCII.
std::string report_json(const report::Report& report);

}  // namespace rpcscope::output

#pragma once

#include "output/json/json_writer.h"
#include "report/report.h"

namespace rpcscope::output {

/// The report's `objects`, `files`, `exports`, `volumes` and `users`.
void add_subjects(JsonWriter& json, const report::Report& report);

}  // namespace rpcscope::output

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/report.h"

namespace rpcscope::report {

/// Report::warnings: those of the input, and what the rest of the report shows.
std::vector<std::string> warnings_of(const Report& report, const std::vector<std::string>& of_input);

/// Why the filters let no call through, or that encryption kept some from being judged.
std::optional<std::string> filter_warning(const Report& report);

}  // namespace rpcscope::report

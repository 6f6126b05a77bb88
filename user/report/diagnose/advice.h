#pragma once

#include <string>

#include "report/report.h"

// What to check or change, with the traced server's own names for its settings.
namespace rpcscope::report::findings {

/// `end` is the last link of the root's chain.
std::string advice_on(const Report& report, Cause cause, const LinkRecord& end);
std::string advice_on(protocol::Trouble trouble);
std::string advice_on_slots(const Report& report);
std::string advice_on_dropped_connections(const Report& report);

}  // namespace rpcscope::report::findings

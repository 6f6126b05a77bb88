#pragma once

#include <optional>

#include "report/report.h"

// One function for each finding's id.
namespace rpcscope::report::findings {

std::optional<Finding> socket_backlog(const Report& report);
std::optional<Finding> pool_exhausted(const Report& report);

std::optional<Finding> slow_storage(const Report& report);
std::optional<Finding> slow_downstream(const Report& report);
std::optional<Finding> cpu_starved(const Report& report);
std::optional<Finding> lock_convoy(const Report& report);

std::optional<Finding> slow_peer(const Report& report);
std::optional<Finding> packet_loss(const Report& report);
std::optional<Finding> abort_throttled(const Report& report);

std::optional<Finding> stuck_call(const Report& report);
std::optional<Finding> deadlock(const Report& report);

}  // namespace rpcscope::report::findings

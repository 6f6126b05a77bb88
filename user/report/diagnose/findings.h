#pragma once

#include <array>
#include <vector>

#include "report/report.h"

namespace rpcscope::report {

inline constexpr std::array all_finding_ids{
    "abort_throttled", "connections_dropped", "cpu_bound",       "cpu_starved", "deadlock",
    "error_storm",     "lock_convoy",         "lock_leaked",     "packet_loss", "pool_exhausted",
    "server_stalled",  "slots_exhausted",     "slow_downstream", "slow_peer",   "slow_storage",
    "slow_wait",       "socket_backlog",      "stuck_call"};

/// What is wrong, by the rules in docs/findings.md. It reads nothing but the report, and ignores the
/// findings already in it.
std::vector<Finding> findings_of(const Report& report);

}  // namespace rpcscope::report

#pragma once

#include <vector>

#include "check/check.h"
#include "check/machine_facts.h"
#include "check/target_facts.h"

namespace rpcscope::check {

/// What a trace cannot read of this process, or cannot see of its traffic.
std::vector<Check> judge_process(const ProcessView& process, const OptionalRights& rights);
/// The same, with its sockets and symbols.
std::vector<Check> judge_target(const TargetFacts& facts, const OptionalRights& rights,
                                std::uint32_t max_connections);

}  // namespace rpcscope::check

#pragma once

#include <vector>

#include "check/check.h"
#include "check/machine_facts.h"

namespace rpcscope::check {

std::vector<Check> judge_machine(const MachineFacts& facts);

// The part of that which is cheap enough for the start of a trace.
Check judge_rights(const OptionalRights& rights);
Check judge_priority(bool has_priority);
Check judge_nfsd(std::uint64_t threads);

/// Those that it takes to look into another user's process, as "CAP_A and CAP_B". Empty if none is missing.
std::string missing_capabilities(const OptionalRights& rights);

}  // namespace rpcscope::check

#pragma once

#include <string>
#include <vector>

#include "report/filters.h"
#include "source/live/targets.h"

// Calls carry a volume's id, so a name that --volume gives must be looked up before the first call is judged.
// Each function returns the filters with their `volume_ids`, and throws Failure for a name that it cannot
// find.
namespace rpcscope::session {

/// On the targets' partitions.
report::Filters with_volumes_of_host(report::Filters filters, const source::Targets& targets);
/// Among the names in the recordings, which are read once for this alone.
report::Filters with_volumes_of_inputs(report::Filters filters, const std::vector<std::string>& paths);

}  // namespace rpcscope::session

#pragma once

#include <string>
#include <vector>

#include "report/report.h"

// Sorts the rows of lost time under their root causes, and decides which of those matter.
namespace rpcscope::report::findings {

/// It points into the report.
struct Root {
    Cause cause = Cause::unknown;
    std::string name;                   ///< The lock, device, address or function. Empty if there is none.
    std::vector<const DelayRow*> rows;  ///< Empty for one that is known by counts alone.
    std::size_t other_culprits = 0;     ///< Too small for a finding each, and in `rows` too.
};

std::vector<Root> roots_of(const Report& report);

/// The lock, device, address or function that a link is about. Empty if there is none.
std::string name_of(const Report& report, const LinkRecord& link);

/// The peer with most calls in flight at once. Null if none had more than one.
const PeerRow* deepest_pipeline(const Report& report);

/// The peers to which TCP had to send a notable share of its segments again.
std::vector<const PeerRow*> lossy_peers(const Report& report);

}  // namespace rpcscope::report::findings

#pragma once

#include <optional>
#include <span>

#include "report/report.h"

// How much is more than a healthy server has. docs/findings.md has the same as tables.
namespace rpcscope::report::findings {

inline constexpr std::uint64_t fewest_lost_packets = 10;

/// The rows of one root are a finding from this severity up. Empty if they are none.
std::optional<Severity> least_notable_severity(const Report& report, Cause cause,
                                               std::span<const DelayRow* const> rows);

bool is_heavy_loss(std::uint64_t lost_packets, const Traffic& traffic);

/// All the calls of this procedure, or of this client, in the role of the totals.
const Figures& figures_of(const Report& report, const ProcedureName& procedure);
const Figures& figures_of(const Report& report, const std::string& client);

Traffic traffic_of(const Figures& figures);
/// With the calls that the filters left out.
Traffic unfiltered_traffic(const Report& report, const ProcedureName& procedure);
Traffic unfiltered_traffic(const Report& report, const std::string& client);

}  // namespace rpcscope::report::findings

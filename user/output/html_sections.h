#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "report/heat_map.h"
#include "report/report.h"
#include "report/typical_calls.h"

// The parts of the HTML report. Each returns markup, or nothing if it has nothing to say, and has a limit on
// its size that holds whatever the trace.
namespace rpcscope::html {

/// The ids of the calls that the page shows, and so can link to.
using ShownCalls = std::set<std::uint64_t>;

std::string heat_map(const HeatMap& map);
std::string typical_calls(const std::vector<TypicalRow>& rows);
std::string concurrency_table(const Report& report);
std::string procedure_table(const Report& report);
std::string peer_table(const Report& report);
std::string lock_table(const Report& report, const ShownCalls& shown);
std::string waterfalls(const std::vector<Call>& slowest, const std::vector<Call>& blockers,
                       const ShownCalls& shown, WallTime origin);

/// A bar divided by phase. It fills its place if the times add up to `scale`.
std::string phase_bar(const PhaseTimes& phases, Duration scale);
/// "nfs3 RENAME #12", as a link if the page shows that call.
std::string call_link(const CallLink& call, const ShownCalls& shown);
/// The innermost frames, innermost first, folded under the function that matters.
std::string stack_details(const StackNames& stack);
/// "svc_3 (4711)".
std::string thread_text(const ThreadRecord& thread);
/// "12.345%".
std::string percent_text(Duration part, Duration whole);
/// Says how many rows were left out, if any.
std::string remainder_note(std::size_t shown, std::size_t all);

}  // namespace rpcscope::html

#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "output/markup.h"
#include "report/aggregate/heat_map.h"
#include "report/aggregate/typical_calls.h"
#include "report/report.h"

// The parts of the HTML report. Each returns markup, or nothing if it has nothing to say, and has a limit on
// its size that holds whatever the trace.
namespace rpcscope::output::html {

/// The ids of the calls that the page shows, and so can link to.
using ShownCalls = std::set<std::uint64_t>;

Markup heat_map(const report::HeatMap& map);
Markup typical_table(const std::vector<report::TypicalRow>& rows);
Markup concurrency_table(const report::Report& report);
Markup procedure_table(const report::Report& report);
Markup peer_table(const report::Report& report);
Markup lock_table(const report::Report& report, const ShownCalls& shown);
Markup waterfalls(const std::vector<correlate::Call>& slowest, const std::vector<correlate::Call>& blockers,
                  const ShownCalls& shown, WallTime origin);

/// A bar divided by phase. It fills its place if the times add up to `scale`.
Markup phase_bar(const correlate::PhaseTimes& phases, Duration scale);
/// "nfs3 RENAME #12", as a link if the page shows that call.
Markup call_link(const report::CallLink& call, const ShownCalls& shown);
/// The innermost frames, innermost first, folded under the function that matters.
Markup stack_details(const report::StackNames& stack);
/// "svc_3 (4711)".
std::string thread_text(const report::ThreadRecord& thread);
/// "12.345%".
std::string percent_text(Duration part, Duration whole);
/// How many rows were left out, as the field `more`.
Field remainder(std::size_t shown, std::size_t all);

}  // namespace rpcscope::output::html

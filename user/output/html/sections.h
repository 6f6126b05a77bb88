#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "output/markup.h"
#include "report/aggregate/notable_calls.h"
#include "report/aggregate/typical_calls.h"
#include "report/report.h"

// The parts of the HTML report. Each returns markup, or nothing if it has nothing to say, and has a limit on
// its size that holds whatever the trace.
namespace rpcscope::output::html {

inline constexpr std::size_t max_sentence_width = 1000;
/// The most that the heat map's cells and axes take, without their calls.
inline constexpr std::size_t max_heat_cell_bytes = 750'000;

/// The ids of the calls that the page shows, and so can link to.
using ShownCalls = std::set<std::uint64_t>;

/// The calls that the page lists, each in the first of these that it belongs to.
struct CallLists {
    CallLists(const report::Report& report, const report::NotableCalls& notable);

    report::CallIndex kept;
    std::vector<const correlate::Call*> slowest;
    std::vector<report::CallLink> cited;  ///< Some may not have been kept.
    std::vector<const correlate::Call*> awaited;
    ShownCalls shown;
};

Markup heading(const report::Report& report);
/// Those that the page has room for.
std::span<const report::Finding> shown_findings(const report::Report& report);
Markup findings(const report::Report& report);
/// The calls behind its cells take about `call_bytes` at most.
Markup heat_map(const report::HeatMap& map, const report::Report& report, const CallLists& calls,
                std::size_t call_bytes);
Markup typical_table(const std::vector<report::TypicalRow>& rows);
Markup concurrency_table(const report::Report& report);
Markup procedure_table(const report::Report& report);
Markup peer_table(const report::Report& report);
Markup export_table(const report::Report& report);
Markup volume_table(const report::Report& report);
Markup file_table(const report::Report& report);
Markup user_table(const report::Report& report);
Markup lock_table(const report::Report& report, const ShownCalls& shown);
Markup call_lists(const report::Report& report, const CallLists& calls);

/// Which transports' resends the page has figures for.
struct Transports {
    explicit Transports(const report::Report& report);

    bool has_oncrpc = false;
    bool has_rx = false;
};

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
/// "09:30:00.123", in UTC.
std::string time_of_day(WallTime time, std::size_t decimals);
/// How many rows were left out, as the field `more`.
Field remainder(std::size_t shown, std::size_t all);

}  // namespace rpcscope::output::html

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/units.h"
#include "output/interval_formats.h"
#include "output/text/summary_sections.h"

namespace rpcscope::output {
namespace {

constexpr std::string_view text_layout =
    "{:<22} {:>7} {:>7} {:>6} {:>6} {:>6} {:>6} {:>5} {:>6} {:>7} {:>5} {:<30} {:<24} {}\n";
constexpr std::size_t max_phases = 2;
constexpr std::size_t max_errors = 2;

std::string field_of(const std::vector<std::string>& items) {
    return items.empty() ? "-" : absl::StrJoin(items, ",");
}

std::vector<std::string> main_phases(const correlate::PhaseTimes& phases) {
    std::vector<correlate::Phase> order(correlate::all_phases.begin(), correlate::all_phases.end());
    sort_costliest_first(order, [&](correlate::Phase phase) { return phases[phase]; });
    std::vector<std::string> items;
    for (const correlate::Phase phase : first(order, max_phases)) {
        if (phases[phase] > phases.total() / 100)
            items.push_back(fmt::format("{}:{}", name_of(phase), share_text(phases[phase], phases.total())));
    }
    return items;
}

std::vector<std::string> main_errors(const report::StatusCounts& statuses) {
    const auto errors = report::errors_among(statuses);
    std::vector<std::string> items;
    for (const auto& [status, count] : first(errors, max_errors))
        items.push_back(fmt::format("{}:{}", status, count));
    return items;
}

}  // namespace

std::string interval_headings() {
    return fmt::format(text_layout, "TIME", "CALLS", "CALLS/S", "ERRORS", "P50", "P99", "MAX", "OPEN",
                       "OLDEST", "RESENDS", "LOST", "PHASES", "FINDINGS", "STATUSES");
}

std::string interval_text(const report::Interval& interval) {
    constexpr std::size_t to_a_tenth = std::string_view("2026-01-05T09:30:00.1").size();
    const auto& [counted, state] = interval;
    const report::Report& report = state.report;
    const double rate = interval.calls_per_second();
    const std::optional<Duration> oldest = state.oldest_open_call();
    return fmt::format(text_layout, timestamp_text(state.end()).substr(0, to_a_tenth) + 'Z', counted.calls,
                       fmt::format("{}{:.{}f}", report.estimate ? "~" : "", rate, rate < 10 ? 1 : 0),
                       counted.errors, summary::latency_text(counted.latency, 500),
                       summary::latency_text(counted.latency, 990),
                       summary::latency_text(counted.latency, 1000),
                       fmt::format("{}{}", report.totals.open, state.open_calls_left_out != 0 ? "+" : ""),
                       oldest ? duration_text(*oldest) : "-", counted.resends,
                       report.quality.missed[Miss::lost_events], field_of(main_phases(counted.phases)),
                       field_of(report.finding_ids()), field_of(main_errors(counted.statuses)));
}

}  // namespace rpcscope::output

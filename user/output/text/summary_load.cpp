// The summary's account of load: what more calls in flight cost, and where the processor's time went.
#include <fmt/core.h>

#include <map>

#include "base/units.h"
#include "output/text/summary_sections.h"
#include "report/frames.h"

namespace rpcscope::output::summary {
namespace {

/// Fewer calls give no percentile worth comparing.
constexpr std::uint64_t min_calls_per_level = 20;
/// The mean must grow this many times over for a phase to be named.
constexpr int min_growth = 2;
constexpr std::size_t max_works = 5;
constexpr std::size_t max_functions = 3;

std::string level_text(const report::ConcurrencyRow& row) {
    const std::string most = count_text(row.max_in_flight);
    return row.min_in_flight == row.max_in_flight ? most : count_text(row.min_in_flight) + "-" + most;
}

Duration per_call(Duration time, const report::ConcurrencyRow& row) {
    return time / static_cast<Duration::rep>(row.calls);
}

void add_growth(TextPage& page, const report::ConcurrencyRow& low, const report::ConcurrencyRow& high) {
    if (per_call(high.phases.total(), high) < min_growth * per_call(low.phases.total(), low)) return;
    const correlate::Phase phase = std::ranges::max(correlate::all_phases, {}, [&](correlate::Phase each) {
        return per_call(high.phases[each], high) - per_call(low.phases[each], low);
    });
    page.note(fmt::format("{} grows most, from {} to {} a call", name_of(phase),
                          duration_text(per_call(low.phases[phase], low)),
                          duration_text(per_call(high.phases[phase], high))));
}

using Counts = std::vector<std::pair<std::string, std::uint64_t>>;

Counts largest_first(const std::map<std::string, std::uint64_t>& counts) {
    Counts sorted(counts.begin(), counts.end());
    sort_costliest_first(sorted, [](const auto& entry) { return entry.second; });
    return sorted;
}

/// A nameless function gets its nearest named caller, which says what it is part of.
std::string running_function(const report::StackNames& stack) {
    if (stack.empty()) return "(no stack)";
    const auto named = std::find_if(stack.rbegin(), stack.rend(), report::is_named);
    if (named == stack.rbegin() || named == stack.rend()) return stack.back();
    return fmt::format("{} under {}", stack.back(), *named);
}

std::string work_of(const report::Report& report, const report::ProfileRow& row) {
    if (row.procedure) return label_of(*row.procedure);
    const auto& processes = report.source.processes;
    const auto process = std::ranges::find(processes, row.pid, &correlate::TracedProcess::pid);
    return processes.size() > 1 && process != processes.end() ? process->name + " outside calls"
                                                              : "outside calls";
}

}  // namespace

void add_concurrency(TextPage& page, const report::Report& report) {
    std::vector<const report::ConcurrencyRow*> levels;
    for (const report::ConcurrencyRow& row : report.concurrency) {
        if (row.latency.count() >= min_calls_per_level) levels.push_back(&row);
    }
    if (levels.size() < 2) return;
    TextTable table{{"IN FLIGHT", "CALLS", "OF TRACE", "DONE/S THEN", "P50", "P99"}};
    for (const report::ConcurrencyRow* row : levels) {
        const std::optional<double> rate = report.steady_rate(*row);
        table.rows.push_back(
            {{level_text(*row), count_text(row->calls), share_text(row->time_at_level, report.time_watched()),
              rate ? rate_text(*rate) : "-", duration_text(row->latency.quantile(500)),
              duration_text(row->latency.quantile(990))},
             row->phases});
    }
    page.table(table);
    add_growth(page, *levels.front(), *levels.back());
}

void add_profile(TextPage& page, const report::Report& report) {
    if (!report.profile) return;
    const report::Profile& profile = *report.profile;
    const auto time_of = [&](std::uint64_t samples) {
        return profile.period * static_cast<Duration::rep>(samples);
    };
    std::map<std::string, std::uint64_t> works;
    std::map<std::string, std::map<std::string, std::uint64_t>> functions;
    for (const report::ProfileRow& row : profile.stacks) {
        const std::string work = work_of(report, row);
        works[work] += row.samples;
        functions[work][running_function(row.stack)] += row.samples;
    }

    const Counts busiest = largest_first(works);
    TextTable table{{"ON THE PROCESSOR", "SAMPLES", "TIME", "SHARE"}};
    for (const auto& [work, samples] : first(busiest, max_works)) {
        table.rows.push_back({{work, count_text(samples), duration_text(time_of(samples)),
                               share_text(time_of(samples), time_of(profile.samples))}});
        const Counts hottest = largest_first(functions[work]);
        for (const auto& [function, own] : first(hottest, max_functions)) {
            table.rows.back().notes.push_back(
                fmt::format("{:>4} {}", share_text(time_of(own), time_of(samples)), function));
        }
    }
    page.table(table);
    add_remainder(page, table.rows.size(), busiest.size());
}

}  // namespace rpcscope::output::summary

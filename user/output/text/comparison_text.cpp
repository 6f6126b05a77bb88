#include <fmt/format.h>

#include "base/units.h"
#include "output/comparison_formats.h"
#include "output/text/summary_sections.h"

namespace rpcscope::output {
namespace {

constexpr std::size_t most_procedures = 12;
constexpr std::size_t most_others = 5;

void add_run(TextPage& page, std::string_view label, const report::RunFigures& run) {
    const report::RunFigures::Calls& calls = run.totals;
    std::vector<std::string> items{
        run.name, fmt::format("{} in {}", counted(calls.count, "call"), duration_text(run.duration))};
    if (calls.count > 0) {
        items.push_back("mean " + duration_text(report::per_call(calls.phases.total(), calls.count)));
        items.push_back("p99 " + duration_text(calls.p99));
    }
    page.list(fmt::format("{:<9}", label), items);
}

void add_warnings(TextPage& page, const report::Comparison& comparison) {
    for (const report::RunFigures* run : {&comparison.before, &comparison.after}) {
        if (run->lost_calls) page.warning(fmt::format("Calls may be missing from {}.", run->name));
        if (run->skipped_windows)
            page.warning(fmt::format("{} was traced in windows, so its calls are a sample.", run->name));
        if (run->totals.count == 0) page.warning(fmt::format("There are no calls in {}.", run->name));
        if (!run->filters.empty() && comparison.before.filters != comparison.after.filters) {
            page.warning(fmt::format("The runs cover different calls: {} was made with {}.", run->name,
                                     fmt::join(run->filters, " ")));
        }
    }
    if (comparison.before.role != comparison.after.role) {
        page.warning(
            fmt::format("One run has {} calls and the other {} calls, so their phases differ by nature.",
                        comparison.before.role, comparison.after.role));
    }
}

std::string mean_text(const report::RunFigures::Calls& calls) {
    return calls.count == 0 ? "-" : duration_text(report::per_call(calls.phases.total(), calls.count));
}

void add_procedures(TextPage& page, const std::vector<report::ProcedureChange>& changes) {
    TextTable table{{"PROCEDURE", "CALLS", "MEAN BEFORE", "AFTER", "IMPACT", "MOSTLY"}};
    for (const report::ProcedureChange& change : first(changes, most_procedures)) {
        table.rows.push_back(
            {{summary::label_of(change.name),
              fmt::format("{} > {}", count_text(change.before.count), count_text(change.after.count)),
              mean_text(change.before), mean_text(change.after), change_text(change.impact),
              change.impact == Duration{} ? "-" : std::string(name_of(change.phase))}});
    }
    page.table(table);
    summary::add_remainder(page, table.rows.size(), changes.size());
}

template <typename Change, typename Name>
void add_times(TextPage& page, const std::string& heading, const std::vector<Change>& changes, Name name) {
    TextTable table{{heading, "PER CALL BEFORE", "AFTER", "IMPACT"}};
    for (const Change& change : first(changes, most_others)) {
        table.rows.push_back({{name(change), duration_text(change.before), duration_text(change.after),
                               change_text(change.impact)}});
    }
    page.table(table);
    summary::add_remainder(page, table.rows.size(), changes.size());
}

}  // namespace

std::string change_text(Duration change) {
    if (change == Duration{}) return "0";
    return (change < Duration{} ? "-" : "+") + duration_text(std::chrono::abs(change));
}

std::string comparison_text(const report::Comparison& comparison, const Terminal& terminal) {
    TextPage page(terminal);
    add_run(page, "Before", comparison.before);
    add_run(page, "After", comparison.after);
    add_warnings(page, comparison);
    add_procedures(page, comparison.procedures);
    add_times(page, "PHASE", comparison.phases,
              [](const report::PhaseChange& change) { return std::string(name_of(change.phase)); });
    add_times(page, "LOCK", comparison.locks, [](const report::LockChange& change) {
        const auto& [name, kind] = change.lock;
        return kind.empty() ? name : kind + " " + name;
    });
    page.gap();
    page.paragraph("IMPACT is what a change adds to the mean latency of all calls.");
    return page.text();
}

}  // namespace rpcscope::output

#include <fmt/format.h>

#include <cmath>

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

void add_statuses(TextPage& page, const std::vector<report::StatusChange>& changes) {
    const auto percent = [](double share) { return fmt::format("{:.2f}%", 100 * share); };
    TextTable table{{"ERROR", "CALLS", "SHARE BEFORE", "AFTER", "CHANGE"}};
    for (const report::StatusChange& change : first(changes, most_others)) {
        table.rows.push_back(
            {{change.status,
              fmt::format("{} > {}", count_text(change.calls_before), count_text(change.calls_after)),
              percent(change.share_before), percent(change.share_after),
              fmt::format("{:+.2f}%", 100 * change.change())}});
    }
    page.table(table);
    summary::add_remainder(page, table.rows.size(), changes.size());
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
    for (const std::string& warning : comparison.warnings) page.warning(warning);
    // A call that fails is usually quick, so by its time alone a storm of errors would pass for a gain.
    constexpr double notable_change = 0.01;
    const bool errors_lead =
        !comparison.statuses.empty() && std::abs(comparison.statuses.front().change()) >= notable_change;
    if (errors_lead) add_statuses(page, comparison.statuses);
    add_procedures(page, comparison.procedures);
    add_times(page, "PHASE", comparison.phases,
              [](const report::PhaseChange& change) { return std::string(name_of(change.phase)); });
    add_times(page, "LOCK", comparison.locks, [](const report::LockChange& change) {
        const auto& [name, kind] = change.lock;
        return kind.empty() ? name : kind + " " + name;
    });
    if (!errors_lead) add_statuses(page, comparison.statuses);
    page.gap();
    page.paragraph("IMPACT is what a change adds to the mean latency of all calls.");
    return page.text();
}

}  // namespace rpcscope::output

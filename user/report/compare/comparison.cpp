#include "report/compare/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "protocol/names.h"

namespace rpcscope::report {
namespace {

template <typename Map>
typename Map::mapped_type found_in(const Map& map, const typename Map::key_type& key) {
    const auto found = map.find(key);
    return found == map.end() ? typename Map::mapped_type{} : found->second;
}

template <typename Map>
std::set<typename Map::key_type> keys_of(const Map& left, const Map& right) {
    std::set<typename Map::key_type> keys;
    for (const Map* map : {&left, &right}) {
        for (const auto& entry : *map) keys.insert(entry.first);
    }
    return keys;
}

// Weighted by the procedure's share of the calls, so that neither the length of a run nor a shift between
// procedures that are as fast as ever counts as a change.
correlate::PhaseTimes impacts_of(const ProcedureChange& change, const Comparison& comparison) {
    const bool is_gone = change.after.count == 0;
    const auto calls = static_cast<double>((is_gone ? change.before : change.after).count);
    const auto all_calls = static_cast<double>((is_gone ? comparison.before : comparison.after).totals.count);
    const double weight = calls / std::max({all_calls, calls, 1.0});
    correlate::PhaseTimes impacts;
    for (const correlate::Phase phase : correlate::all_phases) {
        const Duration growth = per_call(change.after.phases[phase], change.after.count) -
                                per_call(change.before.phases[phase], change.before.count);
        impacts[phase] = Duration(std::llround(static_cast<double>(growth.count()) * weight));
    }
    return impacts;
}

template <typename Change>
void rank(std::vector<Change>& changes) {
    sort_costliest_first(changes, [](const Change& change) { return std::chrono::abs(change.impact); });
}

RunFigures::Calls calls_of(const Figures& figures) {
    return {figures.calls, figures.phases, figures.latency.quantile(500), figures.latency.quantile(990)};
}

void add_lock(const LockRow& row, RunFigures& run) {
    using Key = RunFigures::LockKey;
    RunFigures::Lock& lock =
        run.locks[row.lock ? Key(valid_utf8(row.lock->name), name_of(row.lock->kind)) : Key(other_name, "")];
    lock.call_wait += row.figures.call_wait;
    for (const LockSite& site : row.waiters) {
        if (!site.procedure) continue;
        StackNames& stack =
            lock.waiters.emplace_back(RunFigures::LockSite{*site.procedure, {}, site.wait}).stack;
        for (const std::string& frame : first(site.stack, RunFigures::deepest_stack))
            stack.push_back(valid_utf8(frame));
    }
}

std::vector<StatusChange> status_changes(const RunFigures& before, const RunFigures& after) {
    const auto share = [](std::uint64_t calls, const RunFigures& run) {
        return static_cast<double>(calls) / static_cast<double>(std::max<std::uint64_t>(run.totals.count, 1));
    };
    std::vector<StatusChange> changes;
    for (const std::string& status : keys_of(before.statuses, after.statuses)) {
        if (!protocol::names_error(status)) continue;
        const std::uint64_t was = found_in(before.statuses, status);
        const std::uint64_t is = found_in(after.statuses, status);
        changes.push_back({status, was, is, share(was, before), share(is, after)});
    }
    sort_costliest_first(changes, [](const StatusChange& change) { return std::abs(change.change()); });
    return changes;
}

std::vector<std::string> warnings_on(const RunFigures& before, const RunFigures& after) {
    std::vector<std::string> warnings;
    for (const RunFigures* run : {&before, &after}) {
        for (const std::string& warning : run->warnings) {
            const bool names_run = warning.starts_with('\'' + run->name + '\'');
            warnings.push_back(names_run ? warning + '.' : fmt::format("In {}: {}.", run->name, warning));
        }
        if (run->lost_calls) warnings.push_back(fmt::format("Calls may be missing from {}.", run->name));
        if (run->skipped_windows)
            warnings.push_back(
                fmt::format("{} was traced in windows, so its calls are a sample.", run->name));
        if (run->totals.count == 0) warnings.push_back(fmt::format("There are no calls in {}.", run->name));
        if (!run->filters.empty() && before.filters != after.filters) {
            warnings.push_back(fmt::format("The runs cover different calls: {} was made with {}.", run->name,
                                           fmt::join(run->filters, " ")));
        }
    }
    if (before.role != after.role) {
        warnings.push_back(
            fmt::format("One run has {} calls and the other {} calls, so their phases differ by nature.",
                        before.role, after.role));
    }
    return warnings;
}

}  // namespace

std::set<std::string> selecting_options(Filters filters) {
    filters.slower_than.reset();
    const std::vector<std::string> options = options_of(filters);
    return {options.begin(), options.end()};
}

RunFigures figures_of(const Report& report, std::string name) {
    RunFigures run{.name = std::move(name),
                   .role = std::string(name_of(report.role)),
                   .duration = report.duration,
                   .lost_calls = report.quality.missed.may_have_lost_calls(),
                   .skipped_windows = report.estimate.has_value(),
                   .filters = selecting_options(report.filters),
                   .totals = calls_of(report.totals),
                   .statuses = report.totals.statuses};
    for (const std::string& warning : report.warnings) run.warnings.push_back(valid_utf8(warning));
    for (const ProcedureRow& row : report.procedures) {
        if (row.role == report.role) run.procedures[row.name] = calls_of(row.figures);
    }
    for (const LockRow& row : report.locks) add_lock(row, run);
    return run;
}

Duration per_call(Duration time, std::uint64_t calls) {
    return calls == 0 ? Duration{} : time / static_cast<Duration::rep>(calls);
}

Comparison compare(RunFigures before_run, RunFigures after_run) {
    Comparison comparison{std::move(before_run), std::move(after_run)};
    const RunFigures& before = comparison.before;
    const RunFigures& after = comparison.after;

    correlate::PhaseTimes phase_impacts;
    for (const ProcedureName& name : keys_of(before.procedures, after.procedures)) {
        ProcedureChange change{name, found_in(before.procedures, name), found_in(after.procedures, name)};
        const correlate::PhaseTimes impacts = impacts_of(change, comparison);
        change.impact = impacts.total();
        const int direction = change.impact < Duration{} ? -1 : 1;
        change.phase = *std::ranges::max_element(
            correlate::all_phases, {}, [&](correlate::Phase phase) { return impacts[phase] * direction; });
        phase_impacts += impacts;
        comparison.procedures.push_back(std::move(change));
    }
    for (const correlate::Phase phase : correlate::all_phases) {
        const PhaseChange change{phase, per_call(before.totals.phases[phase], before.totals.count),
                                 per_call(after.totals.phases[phase], after.totals.count),
                                 phase_impacts[phase]};
        if (change.before != Duration{} || change.after != Duration{}) comparison.phases.push_back(change);
    }
    for (const RunFigures::LockKey& lock : keys_of(before.locks, after.locks)) {
        const Duration was = per_call(found_in(before.locks, lock).call_wait, before.totals.count);
        const Duration is = per_call(found_in(after.locks, lock).call_wait, after.totals.count);
        if (was != Duration{} || is != Duration{}) comparison.locks.push_back({lock, was, is, is - was});
    }
    rank(comparison.procedures);
    rank(comparison.phases);
    rank(comparison.locks);
    comparison.statuses = status_changes(before, after);
    comparison.warnings = warnings_on(before, after);
    return comparison;
}

}  // namespace rpcscope::report

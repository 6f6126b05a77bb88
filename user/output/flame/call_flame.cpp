#include "output/flame/call_flame.h"

#include <algorithm>

#include "report/describer.h"

namespace rpcscope::output {
namespace {

/// Each stack gets the share of the time that it has of the samples.
void divide_among(FlameNode& cpu, const std::vector<const report::ProfileRow*>& stacks) {
    std::uint64_t samples_left = 0;
    for (const report::ProfileRow* row : stacks) samples_left += row->samples;
    Duration time_left = std::exchange(cpu.self, Duration{});
    for (const report::ProfileRow* row : stacks) {
        if (row->samples == 0) continue;
        const double share = static_cast<double>(row->samples) / static_cast<double>(samples_left);
        const Duration time = std::min(time_left, std::chrono::duration_cast<Duration>(time_left * share));
        if (time > Duration{}) cpu.descend(row->stack).self += time;
        time_left -= time;
        samples_left -= row->samples;
    }
    cpu.self += time_left;
}

void divide_cpu(FlameNode& root, const report::Profile& profile) {
    std::map<std::pair<std::string, std::string>, std::vector<const report::ProfileRow*>> stacks;
    for (const report::ProfileRow& row : profile.stacks) {
        if (row.procedure) stacks[{row.procedure->program, row.procedure->action()}].push_back(&row);
    }
    for (FlameNode& program : root.children) {
        for (FlameNode& procedure : program.children) {
            for (FlameNode& phase : procedure.children) {
                if (phase.phase == correlate::Phase::cpu)
                    divide_among(phase, stacks[{program.name, procedure.name}]);
            }
        }
    }
}

void add_procedure(FlameNode& root, const report::ProcedureTable::Entry& entry) {
    const report::Figures& figures = entry.totals.tally.counts();
    const report::ProcedureName name = entry.name();
    FlameNode& program = root.child(name.program);
    FlameNode& procedure = program.child(name.action());
    for (FlameNode* node : {&root, &program, &procedure}) node->calls += figures.calls;

    correlate::PhaseTimes elsewhere = figures.phases;
    report::Describer describer(Duration{});
    for (const auto& [site, time] : entry.totals.by_site) {
        FlameNode* node = &procedure.child(site.phase);
        if (site.lock_name) node = &node->child(*site.lock_name);
        if (site.nameless_lock) node = &node->child(address_text(*site.nameless_lock));
        node->descend(describer.describe_stack(site.stack)).self += time;
        elsewhere[site.phase] -= time;
    }
    for (const correlate::Phase phase : correlate::all_phases) {
        if (elsewhere[phase] > Duration{}) procedure.child(phase).self += elsewhere[phase];
    }
}

}  // namespace

FlameNode call_flame(const report::ProcedureTable& table, const report::Report& report) {
    FlameNode root{.name = "all calls"};
    for (const report::ProcedureTable::Entry& entry : table.entries()) {
        if (entry.role == report.role && entry.totals.tally.counts().calls != 0) add_procedure(root, entry);
    }
    if (report.profile) divide_cpu(root, *report.profile);
    return root;
}

}  // namespace rpcscope::output

#include "report/flame_table.h"

#include <algorithm>

#include "report/describer.h"

namespace rpcscope {
namespace {

/// Each stack gets the share of the time that it has of the samples.
void divide_among(FlameNode& cpu, const std::vector<const ProfileRow*>& stacks) {
    std::uint64_t samples_left = 0;
    for (const ProfileRow* row : stacks) samples_left += row->samples;
    Duration time_left = std::exchange(cpu.self, Duration{});
    for (const ProfileRow* row : stacks) {
        if (row->samples == 0) continue;
        const double share = static_cast<double>(row->samples) / static_cast<double>(samples_left);
        const Duration time = std::min(time_left, std::chrono::duration_cast<Duration>(time_left * share));
        if (time > Duration{}) cpu.descend(row->stack).self += time;
        time_left -= time;
        samples_left -= row->samples;
    }
    cpu.self += time_left;
}

void divide_cpu(FlameNode& root, const Profile& profile) {
    std::map<std::pair<std::string, std::string>, std::vector<const ProfileRow*>> stacks;
    for (const ProfileRow& row : profile.stacks) {
        if (row.procedure) stacks[{row.procedure->program, row.procedure->action()}].push_back(&row);
    }
    for (FlameNode& program : root.children) {
        for (FlameNode& procedure : program.children) {
            for (FlameNode& phase : procedure.children) {
                if (phase.phase == Phase::cpu) divide_among(phase, stacks[{program.name, procedure.name}]);
            }
        }
    }
}

}  // namespace

void FlameTable::add(const Call& call) {
    if (call.outcome == Outcome::replayed) return;
    Row& row = row_for(call.id);
    ++row.calls;
    PhaseTimes left = call.phases;
    for (const Wait& wait : call.waits) {
        const Duration time = std::min(wait.duration, left[wait.phase]);
        if (time > Duration{} && add_to_site(row, wait, time)) left[wait.phase] -= time;
    }
    row.elsewhere += left;
}

FlameTable::Row& FlameTable::row_for(const CallRef& call) {
    const std::pair key(call.role, call.procedure);
    if (const auto found = rows_.find(key); found != rows_.end()) return found->second;
    if (rows_.size() < max_procedures) return rows_[key];
    ++overflows_;
    return others_[call.role];
}

bool FlameTable::add_to_site(Row& row, const Wait& wait, Duration time) {
    if (!wait.lock && !wait.stack) return false;
    Site site{.phase = wait.phase, .stack = wait.stack};
    if (wait.lock) site.lock_name = wait.lock->name;
    if (wait.lock && !wait.lock->name) site.nameless_lock = wait.lock->address;
    if (const auto found = row.sites.find(site); found != row.sites.end()) {
        found->second += time;
        return true;
    }
    if (sites_ == max_sites) {
        ++overflows_;
        return false;
    }
    ++sites_;
    row.sites.emplace(std::move(site), time);
    return true;
}

void FlameTable::add_row(FlameNode& root, const ProcedureName& name, const Row& row) {
    FlameNode& program = root.child(name.program);
    FlameNode& procedure = program.child(name.action());
    for (FlameNode* node : {&root, &program, &procedure}) node->calls += row.calls;
    for (const Phase phase : all_phases) {
        if (row.elsewhere[phase] > Duration{}) procedure.child(phase).self += row.elsewhere[phase];
    }
    Describer describer(Duration{});
    for (const auto& [site, time] : row.sites) {
        FlameNode* node = &procedure.child(site.phase);
        if (site.lock_name) node = &node->child(*site.lock_name);
        if (site.nameless_lock) node = &node->child(address_text(*site.nameless_lock));
        node->descend(describer.describe_stack(site.stack)).self += time;
    }
}

FlameNode FlameTable::tree(const Report& report) const {
    FlameNode root{.name = "all calls"};
    for (const auto& [key, row] : rows_) {
        if (key.first == report.role) add_row(root, describe(key.second), row);
    }
    if (const auto other = others_.find(report.role); other != others_.end()) {
        add_row(root, {.program = other_name, .procedure = other_name}, other->second);
    }
    if (report.profile) divide_cpu(root, *report.profile);
    return root;
}

}  // namespace rpcscope

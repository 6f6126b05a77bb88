#include "report/procedure_table.h"

#include <absl/strings/ascii.h>

#include "report/describer.h"

namespace rpcscope {
namespace {

/// NULL has its name in every version of a program, so a name alone does not make a version real.
constexpr std::uint32_t highest_known_version = 4;
/// The first of the transient program numbers (RFC 5531, 8.3). It stands for whichever a client picked.
constexpr std::uint32_t any_callback_program = 0x40000000;

bool is_number(const std::string& name) {
    return name.empty() || absl::ascii_isdigit(name.front());
}

bool is_nameless(const ProcedureName& name) {
    return name.version > highest_known_version || is_number(name.program) || is_number(name.action());
}

}  // namespace

Tally& ProcedureTable::tally_for(Role role, Procedure procedure) {
    if (procedure.form == Procedure::Form::nfs_callback) procedure.program = any_callback_program;
    const std::pair key(role, procedure);
    if (const auto found = tallies_.find(key); found != tallies_.end()) return found->second;
    if (make_room_for(procedure)) return tallies_[key];
    ++folded_calls_;
    return others_[role];
}

bool ProcedureTable::make_room_for(const Procedure& procedure) {
    if (tallies_.size() == capacity) return false;
    if (!is_nameless(describe(procedure))) return true;
    if (nameless_ == max_nameless) return false;
    ++nameless_;
    return true;
}

std::vector<ProcedureRow> ProcedureTable::rows() const {
    // Different numbers can share a name, as all encrypted calls of a service do.
    std::map<std::pair<Role, ProcedureName>, Figures> by_name;
    for (const auto& [key, tally] : tallies_)
        by_name[{key.first, describe(key.second)}].merge(tally.figures());

    std::vector<ProcedureRow> rows;
    rows.reserve(by_name.size() + others_.size());
    for (auto& [key, figures] : by_name) rows.push_back({key.first, key.second, std::move(figures)});
    sort_costliest_first(rows, [](const ProcedureRow& row) { return row.figures.time(); });
    for (const auto& [role, tally] : others_) {
        rows.push_back({role, {.program = other_name, .procedure = other_name}, tally.figures()});
    }
    return rows;
}

std::uint64_t ProcedureTable::overflows() const {
    std::uint64_t overflows = folded_calls_;
    for (const auto& entry : tallies_) overflows += entry.second.overflows();
    return overflows;
}

}  // namespace rpcscope

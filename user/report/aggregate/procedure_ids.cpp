#include "report/aggregate/procedure_ids.h"

#include "protocol/names.h"
#include "protocol/oncrpc/programs.h"
#include "report/describer.h"
#include "report/figures.h"

namespace rpcscope::report {
namespace {

bool is_number(const std::string& name) {
    return name.find_first_not_of("-0123456789") == std::string::npos;
}

bool is_nameless(const ProcedureName& name) {
    // NULL has its name in every version of a program, so a name alone does not make a version real.
    constexpr std::uint32_t highest_known_version = 4;
    return name.version > highest_known_version || is_number(name.program) || is_number(name.procedure) ||
           is_number(name.action());
}

bool has_known_version(Procedure procedure) {
    // The back channel is recognised by its contents, whatever numbers the client picked.
    if (procedure.form == Procedure::Form::nfs_callback)
        return procedure.version == 1 || procedure.version == 4;
    procedure.number = 0;
    return protocol::oncrpc::find_procedure(procedure).program != nullptr;
}

}  // namespace

std::string unless_number(std::string name) {
    return is_number(name) ? other_name : std::move(name);
}

ProcedureFamily family_of(const Procedure& procedure) {
    ProcedureFamily family{.program = unless_number(protocol::program_name(procedure))};
    if (procedure.protocol == Protocol::oncrpc)
        family.version = has_known_version(procedure) ? std::to_string(procedure.version) : other_name;
    family.procedure =
        family.program == other_name ? other_name : unless_number(protocol::procedure_name(procedure));
    if (const auto operation = protocol::operation_name(procedure);
        operation && family.procedure != other_name)
        family.operation = unless_number(*operation);
    return family;
}

ProcedureId ProcedureIds::intern(const Procedure& procedure) {
    if (const ProcedureId* known = by_numbers_.find(procedure)) return *known;
    return by_numbers_.insert(procedure, intern(Entry{describe(procedure), family_of(procedure)}));
}

ProcedureId ProcedureIds::intern(Entry entry) {
    if (entry.name && is_nameless(*entry.name) && !by_names_.contains(entry)) {
        if (nameless_ == max_nameless) {
            entry.name.reset();
        } else {
            ++nameless_;
        }
    }
    const auto [found, is_new] = by_names_.try_emplace(entry, entries_.size());
    if (is_new) entries_.push_back(std::move(entry));
    return found->second;
}

}  // namespace rpcscope::report

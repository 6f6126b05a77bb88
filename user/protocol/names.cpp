#include "protocol/names.h"

#include <set>
#include <string_view>

#include "protocol/oncrpc/nfs4_operations.h"
#include "protocol/oncrpc/programs.h"
#include "protocol/rx/afs_services.h"
#include "protocol/statuses.h"

namespace rpcscope::protocol {
namespace {

std::string name_or_number(std::string_view name, std::int64_t number) {
    return name.empty() ? std::to_string(number) : std::string(name);
}

/// What a protocol's tables call a procedure. A name that they lack is empty.
struct ProcedureNames {
    std::string_view program;
    std::string_view procedure;
};

ProcedureNames oncrpc_names(const Procedure& procedure) {
    if (procedure.form == Procedure::Form::unseen) return {oncrpc::find_program_name(procedure), "(unknown)"};
    const oncrpc::ProcedureInfo* info = oncrpc::find_procedure(procedure).procedure;
    return {oncrpc::find_program_name(procedure), info != nullptr ? info->name : std::string_view{}};
}

/// An opcode that was not read must not pass for opcode 0.
std::string_view rx_opcode_name(const Procedure& procedure, AfsServer server) {
    if (procedure.form == Procedure::Form::encrypted) return "(encrypted)";
    if (procedure.form == Procedure::Form::unseen) return "(unknown)";
    const afs::OpcodeInfo* info = afs::find_opcode(procedure.program, server, procedure.number);
    return info != nullptr ? info->name : std::string_view{};
}

ProcedureNames rx_names(const Procedure& procedure) {
    const AfsServer server =
        procedure.form == Procedure::Form::afs_callback ? AfsServer::cache_manager : procedure.afs_server;
    const afs::ServiceInfo* service = afs::find_service(procedure.program, server);
    return {service != nullptr ? service->name : std::string_view{}, rx_opcode_name(procedure, server)};
}

ProcedureNames names_of(const Procedure& procedure) {
    return procedure.protocol == Protocol::rx ? rx_names(procedure) : oncrpc_names(procedure);
}

}  // namespace

std::string program_name(const Procedure& procedure) {
    return name_or_number(names_of(procedure).program, procedure.program);
}

std::string procedure_name(const Procedure& procedure) {
    return name_or_number(names_of(procedure).procedure, procedure.number);
}

std::optional<std::string> operation_name(const Procedure& procedure) {
    switch (procedure.operation) {
        case Procedure::no_operation: return std::nullopt;
        case Procedure::truncated_operation: return "(truncated)";
        case Procedure::encrypted_operation: return "(encrypted)";
        default: return operation_name(procedure, procedure.operation);
    }
}

std::string operation_name(const Procedure& procedure, std::uint32_t operation) {
    return name_or_number(nfs4::find_operation(procedure.form, operation).name, operation);
}

std::optional<std::string> status_name(const Status& status) {
    if (status.table == Status::Table::none) return std::nullopt;
    if (status.table == Status::Table::unknown) return "(unknown)";
    for (const StatusName& entry : status_table(status.table).names) {
        if (entry.code == status.code) return std::string(entry.name);
    }
    return std::to_string(status.code);
}

bool is_error(const Status& status) {
    if (status.table == Status::Table::none || status.table == Status::Table::unknown) return false;
    return status_table(status.table).success != status.code;
}

bool names_error(std::string_view status_name) {
    static const auto no_errors = [] {
        std::set<std::string, std::less<>> names{
            protocol::status_name({Status::Table::unknown}).value_or("")};
        for (const Status& status : known_statuses()) {
            if (!is_error(status)) names.insert(protocol::status_name(status).value_or(""));
        }
        return names;
    }();
    return !no_errors.contains(status_name);
}

std::vector<Procedure> known_procedures() {
    std::vector<Procedure> all;
    for (Procedure procedure : oncrpc::known_procedures()) {
        all.push_back(procedure);
        if (oncrpc::find_procedure(procedure).result() != oncrpc::Result::compound) continue;
        for (const nfs4::OperationInfo& operation : nfs4::operations(procedure.form)) {
            procedure.operation = operation.number;
            all.push_back(procedure);
        }
    }
    for (const afs::ServiceInfo& service : afs::all_services()) {
        for (const afs::OpcodeInfo& opcode : service.opcodes) {
            all.push_back({.protocol = Protocol::rx,
                           .afs_server = service.server,
                           .program = service.id,
                           .number = opcode.number});
        }
    }
    return all;
}

std::vector<Status> known_statuses() {
    std::vector<Status> all;
    for (unsigned number = 0; number <= static_cast<unsigned>(Status::Table::rx); ++number) {
        const auto table = static_cast<Status::Table>(number);
        for (const StatusName& entry : status_table(table).names) all.push_back({table, entry.code});
    }
    return all;
}

}  // namespace rpcscope::protocol

#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "events/procedure.h"
#include "protocol/xdr_reader.h"

// The ONC RPC programs that are known by name, and the shape of their arguments and results.
namespace rpcscope::protocol::oncrpc {

/// How a procedure's result begins.
enum class Result : std::uint8_t {
    no_status,
    status,
    cookie_then_status,
    compound,  ///< With a status. Both the arguments and the result are lists of NFSv4 operations.
};

struct ProcedureInfo {
    std::string_view name;  ///< Empty for a number that the program does not use.
    Result result = Result::no_status;
    /// Finds the file handle in the arguments. Null if they have none.
    XdrReader::Bytes (*file_handle)(XdrReader&) = nullptr;
};

/// One version of a program.
struct ProgramInfo {
    std::uint32_t number = 0;
    std::uint32_t version = 0;
    std::string_view name;
    std::span<const ProcedureInfo> procedures;  ///< Indexed by procedure number.
    Status::Table statuses = Status::Table::rpc_accept;
};

/// Whether these numbers are the ones that NFSv4 clients usually pick for their back channel.
bool is_usual_nfs_callback(const Procedure& procedure);

/// Empty for an unknown program. An unknown version of a known one has its name.
std::string_view find_program_name(const Procedure& procedure);

/// Both are null if the program, its version or the procedure is unknown.
struct KnownProcedure {
    const ProgramInfo* program = nullptr;
    const ProcedureInfo* procedure = nullptr;

    [[nodiscard]] Result result() const {
        return procedure != nullptr ? procedure->result : Result::no_status;
    }
};

KnownProcedure find_procedure(const Procedure& procedure);

/// Every one that has a name. A COMPOUND is listed once, without an operation.
std::vector<Procedure> known_procedures();

}  // namespace rpcscope::protocol::oncrpc

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/procedure.h"

// The words for the numbers in events. A number with no known name is its own name.
namespace rpcscope::protocol {

/// "nfs", "mount", "rxafs", "400123".
std::string program_name(const Procedure& procedure);
/// "GETATTR", "COMPOUND", "FetchData64", "(encrypted)", "17".
std::string procedure_name(const Procedure& procedure);
/// A COMPOUND's main operation: "WRITE", "(truncated)". Empty for other procedures.
std::optional<std::string> operation_name(const Procedure& procedure);
/// One entry of that COMPOUND's OperationList.
std::string operation_name(const Procedure& procedure, std::uint32_t operation);
/// "NFS3_OK", "NFS4ERR_DELAY", "PROC_UNAVAIL", "VBUSY". Empty if there was no reply.
std::optional<std::string> status_name(const Status& status);

/// Every status but success is an error, NOENT included. One that could not be read is not.
bool is_error(const Status& status);
/// The same for what status_name() gave.
bool names_error(std::string_view status_name);

/// Every procedure that has a name, and each COMPOUND once for every operation.
std::vector<Procedure> known_procedures();
std::vector<Status> known_statuses();

}  // namespace rpcscope::protocol

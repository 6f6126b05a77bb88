#include "protocol/oncrpc/programs.h"

#include <algorithm>
#include <array>

namespace rpcscope::protocol::oncrpc {
namespace {

using Table = Status::Table;
constexpr Result status = Result::status;
constexpr Result no_status = Result::no_status;
constexpr Result cookie_then_status = Result::cookie_then_status;

XdrReader::Bytes handle2(XdrReader& arguments) {
    constexpr std::uint32_t nfs2_handle_size = 32;
    return arguments.fixed(nfs2_handle_size);
}

XdrReader::Bytes handle3(XdrReader& arguments) {
    return arguments.opaque();
}

/// NLM's arguments start with a cookie, up to two booleans and the caller's name.
template <std::uint32_t Booleans>
XdrReader::Bytes nlm_handle(XdrReader& arguments) {
    xdr::fields<xdr::opaque, xdr::fixed<Booleans * XdrReader::word_size>, xdr::opaque>(arguments);
    return arguments.opaque();
}

// RFC 1094.
constexpr auto nfs2 = std::to_array<ProcedureInfo>({
    {"NULL"},
    {"GETATTR", status, handle2},
    {"SETATTR", status, handle2},
    {"ROOT"},
    {"LOOKUP", status, handle2},
    {"READLINK", status, handle2},
    {"READ", status, handle2},
    {"WRITECACHE"},
    {"WRITE", status, handle2},
    {"CREATE", status, handle2},
    {"REMOVE", status, handle2},
    {"RENAME", status, handle2},
    {"LINK", status, handle2},
    {"SYMLINK", status, handle2},
    {"MKDIR", status, handle2},
    {"RMDIR", status, handle2},
    {"READDIR", status, handle2},
    {"STATFS", status, handle2},
});

// RFC 1813.
constexpr auto nfs3 = std::to_array<ProcedureInfo>({
    {"NULL"},
    {"GETATTR", status, handle3},
    {"SETATTR", status, handle3},
    {"LOOKUP", status, handle3},
    {"ACCESS", status, handle3},
    {"READLINK", status, handle3},
    {"READ", status, handle3},
    {"WRITE", status, handle3},
    {"CREATE", status, handle3},
    {"MKDIR", status, handle3},
    {"SYMLINK", status, handle3},
    {"MKNOD", status, handle3},
    {"REMOVE", status, handle3},
    {"RMDIR", status, handle3},
    {"RENAME", status, handle3},
    {"LINK", status, handle3},
    {"READDIR", status, handle3},
    {"READDIRPLUS", status, handle3},
    {"FSSTAT", status, handle3},
    {"FSINFO", status, handle3},
    {"PATHCONF", status, handle3},
    {"COMMIT", status, handle3},
});

// RFC 7530.
constexpr auto nfs4 = std::to_array<ProcedureInfo>({{"NULL"}, {"COMPOUND", Result::compound}});
constexpr auto nfs4_callback = std::to_array<ProcedureInfo>({{"CB_NULL"}, {"CB_COMPOUND", Result::compound}});

constexpr auto nfsacl2 = std::to_array<ProcedureInfo>({
    {"NULL"},
    {"GETACL", status, handle2},
    {"SETACL", status, handle2},
    {"GETATTR", status, handle2},
    {"ACCESS", status, handle2},
    {"GETXATTRDIR", status, handle2},
});

constexpr auto nfsacl3 = std::to_array<ProcedureInfo>({
    {"NULL"},
    {"GETACL", status, handle3},
    {"SETACL", status, handle3},
    {"GETXATTRDIR", status, handle3},
});

constexpr auto mount = std::to_array<ProcedureInfo>({
    {"NULL"},
    {"MNT", status},
    {"DUMP"},
    {"UMNT"},
    {"UMNTALL"},
    {"EXPORT"},
    {"EXPORTALL"},
    {"PATHCONF"},
});

// A _MSG is answered by a _RES call in the other direction. The replies to both are empty.
constexpr auto nlm = std::to_array<ProcedureInfo>({
    {"NULL"},
    {"TEST", cookie_then_status, nlm_handle<1>},
    {"LOCK", cookie_then_status, nlm_handle<2>},
    {"CANCEL", cookie_then_status, nlm_handle<2>},
    {"UNLOCK", cookie_then_status, nlm_handle<0>},
    {"GRANTED", cookie_then_status, nlm_handle<1>},
    {"TEST_MSG", no_status, nlm_handle<1>},
    {"LOCK_MSG", no_status, nlm_handle<2>},
    {"CANCEL_MSG", no_status, nlm_handle<2>},
    {"UNLOCK_MSG", no_status, nlm_handle<0>},
    {"GRANTED_MSG", no_status, nlm_handle<1>},
    {"TEST_RES"},
    {"LOCK_RES"},
    {"CANCEL_RES"},
    {"UNLOCK_RES"},
    {"GRANTED_RES"},
    {},
    {},
    {},
    {},
    {"SHARE", cookie_then_status, nlm_handle<0>},
    {"UNSHARE", cookie_then_status, nlm_handle<0>},
    {"NM_LOCK", cookie_then_status, nlm_handle<2>},
    {"FREE_ALL"},
});

// UNMON and UNMON_ALL return the monitor's state number, which is no status.
constexpr auto nsm = std::to_array<ProcedureInfo>({
    {"NULL"},
    {"STAT", status},
    {"MON", status},
    {"UNMON"},
    {"UNMON_ALL"},
    {"SIMU_CRASH"},
    {"NOTIFY"},
});

constexpr auto rquota = std::to_array<ProcedureInfo>({
    {"NULL"},
    {"GETQUOTA", status},
    {"GETACTIVEQUOTA", status},
    {"SETQUOTA", status},
    {"SETACTIVEQUOTA", status},
});

// RFC 1833.
constexpr auto rpcbind2 =
    std::to_array<ProcedureInfo>({{"NULL"}, {"SET"}, {"UNSET"}, {"GETPORT"}, {"DUMP"}, {"CALLIT"}});

constexpr auto rpcbind3 = std::to_array<ProcedureInfo>({
    {"NULL"},
    {"SET"},
    {"UNSET"},
    {"GETADDR"},
    {"DUMP"},
    {"CALLIT"},
    {"GETTIME"},
    {"UADDR2TADDR"},
    {"TADDR2UADDR"},
});

constexpr auto rpcbind4 = std::to_array<ProcedureInfo>({
    {"NULL"},
    {"SET"},
    {"UNSET"},
    {"GETADDR"},
    {"DUMP"},
    {"BCAST"},
    {"GETTIME"},
    {"UADDR2TADDR"},
    {"TADDR2UADDR"},
    {"GETVERSADDR"},
    {"INDIRECT"},
    {"GETADDRLIST"},
    {"GETSTAT"},
});

// The busiest come first, because the search is linear.
constexpr auto programs = std::to_array<ProgramInfo>({
    {100003, 4, "nfs", nfs4, Table::nfs4},
    {100003, 3, "nfs", nfs3, Table::nfs3},
    {100003, 2, "nfs", nfs2, Table::nfs2},
    {100227, 3, "nfsacl", nfsacl3, Table::nfs3},
    {100227, 2, "nfsacl", nfsacl2, Table::nfs2},
    {100021, 4, "nlm", nlm, Table::nlm4},
    {100021, 3, "nlm", nlm, Table::nlm},
    {100021, 2, "nlm", std::span(nlm).first(16), Table::nlm},
    {100021, 1, "nlm", std::span(nlm).first(16), Table::nlm},
    {100005, 3, "mount", std::span(mount).first(6), Table::mount},
    {100005, 2, "mount", mount, Table::mount},
    {100005, 1, "mount", std::span(mount).first(7), Table::mount},
    {100024, 1, "nsm", nsm, Table::nsm},
    {100011, 2, "rquota", rquota, Table::rquota},
    {100011, 1, "rquota", rquota, Table::rquota},
    {100000, 4, "rpcbind", rpcbind4},
    {100000, 3, "rpcbind", rpcbind3},
    {100000, 2, "rpcbind", rpcbind2},
});

constexpr ProgramInfo callback_program{0x40000000, 1, "nfs_cb", nfs4_callback, Table::nfs4};

template <typename Matches>
const ProgramInfo* find_program(const Procedure& procedure, Matches matches) {
    if (procedure.form == Procedure::Form::nfs_callback) return &callback_program;
    const auto* found = std::find_if(programs.begin(), programs.end(), matches);
    return found != programs.end() ? found : nullptr;
}

}  // namespace

bool is_usual_nfs_callback(const Procedure& procedure) {
    // RFC 7530 says version 1. RFC 5661 said 4, and some servers follow it.
    return procedure.program == callback_program.number &&
           (procedure.version == 1 || procedure.version == 4) && procedure.number < nfs4_callback.size();
}

std::string_view find_program_name(const Procedure& procedure) {
    const ProgramInfo* program =
        find_program(procedure, [&](const ProgramInfo& info) { return info.number == procedure.program; });
    return program != nullptr ? program->name : std::string_view{};
}

KnownProcedure find_procedure(const Procedure& procedure) {
    const ProgramInfo* program = find_program(procedure, [&](const ProgramInfo& info) {
        return info.number == procedure.program && info.version == procedure.version;
    });
    if (program == nullptr || procedure.number >= program->procedures.size()) return {};
    const ProcedureInfo& info = program->procedures[procedure.number];
    return info.name.empty() ? KnownProcedure{} : KnownProcedure{program, &info};
}

std::vector<Procedure> known_procedures() {
    std::vector<Procedure> all;
    const auto add = [&](const ProgramInfo& program, Procedure::Form form) {
        for (std::uint32_t number = 0; number < program.procedures.size(); ++number) {
            if (program.procedures[number].name.empty()) continue;
            all.push_back(
                {.form = form, .program = program.number, .version = program.version, .number = number});
        }
    };
    for (const ProgramInfo& program : programs) add(program, Procedure::Form::plain);
    add(callback_program, Procedure::Form::nfs_callback);
    return all;
}

}  // namespace rpcscope::protocol::oncrpc

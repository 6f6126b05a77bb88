#include "protocol/oncrpc/oncrpc.h"

#include "protocol/oncrpc/fnv_hash.h"
#include "protocol/oncrpc/ganesha_handle.h"
#include "protocol/oncrpc/nfs4_compound.h"
#include "protocol/oncrpc/programs.h"
#include "protocol/xdr_reader.h"

namespace rpcscope::protocol::oncrpc {
namespace {

using Table = Status::Table;

constexpr std::uint32_t rpc_version = 2;
constexpr std::uint32_t msg_call = 0;
constexpr std::uint32_t msg_reply = 1;
constexpr std::uint32_t msg_accepted = 0;
constexpr std::uint32_t msg_denied = 1;
constexpr std::uint32_t auth_error = 1;
constexpr std::uint32_t flavor_auth_sys = 1;
constexpr std::uint32_t flavor_rpcsec_gss = 6;

constexpr Status unknown_status{Table::unknown};
constexpr Status accepted_status{Table::rpc_accept};

constexpr xdr::Skip skip_verifier = xdr::fields<xdr::u32, xdr::opaque>;

std::optional<Preamble> read_preamble(XdrReader& reader) {
    const std::uint32_t xid = reader.u32();
    const std::uint32_t type = reader.u32();
    if (!reader.ok() || (type != msg_call && type != msg_reply)) return std::nullopt;
    return Preamble{xid, type == msg_call ? MessageType::call : MessageType::reply};
}

std::optional<std::uint32_t> read_uid(XdrReader credential) {
    credential.u32();     // stamp
    credential.opaque();  // machine name
    const std::uint32_t uid = credential.u32();
    return credential.ok() ? std::optional(uid) : std::nullopt;
}

/// RFC 2203, section 5. Versions 2 and 3 (RFCs 5403 and 7861) keep the layout.
BodyProtection read_gss_protection(XdrReader credential) {
    constexpr std::uint32_t last_version = 3;
    constexpr std::uint32_t data_procedure = 0;
    enum Service : std::uint32_t { none = 1, integrity = 2, privacy = 3, channel_protection = 4 };

    const std::uint32_t version = credential.u32();
    const std::uint32_t gss_procedure = credential.u32();
    credential.u32();  // sequence number
    const std::uint32_t service = credential.u32();
    if (!credential.ok() || version == 0 || version > last_version) return BodyProtection::unknown;
    if (gss_procedure != data_procedure) return BodyProtection::gss_control;
    switch (service) {
        case none:
        case channel_protection: return BodyProtection::none;
        case integrity: return BodyProtection::integrity;
        case privacy: return BodyProtection::privacy;
        default: return BodyProtection::unknown;
    }
}

void read_credential(XdrReader& reader, RpcCallHeader& call) {
    const std::uint32_t flavor = reader.u32();
    if (!reader.ok()) call.protection = BodyProtection::unknown;
    const XdrReader credential = reader.nested();
    if (flavor == flavor_auth_sys) call.uid = read_uid(credential);
    if (flavor == flavor_rpcsec_gss) call.protection = read_gss_protection(credential);
}

/// A reader for the program's own arguments or results. It has already failed if they cannot be read.
XdrReader unwrap_body(XdrReader reader, BodyProtection protection) {
    if (protection == BodyProtection::integrity) {
        reader = reader.nested();
        reader.u32();  // sequence number
    } else if (protection != BodyProtection::none) {
        reader.fail();
    }
    return reader;
}

/// Returns the file handle, if there is one.
XdrReader::Bytes read_arguments(XdrReader reader, RpcCallHeader& call) {
    const ProcedureInfo* info = find_procedure(call.procedure).procedure;
    if (info == nullptr || call.protection == BodyProtection::gss_control) return {};
    XdrReader arguments = unwrap_body(reader, call.protection);
    if (info->file_handle != nullptr) return info->file_handle(arguments);
    if (info->result != Result::compound) return {};
    if (call.protection != BodyProtection::privacy) return nfs4::decode_compound_call(arguments, call);
    call.procedure.operation = Procedure::encrypted_operation;
    return {};
}

Status read_status(XdrReader& reader, Table table) {
    const auto code = static_cast<std::int32_t>(reader.u32());
    return reader.ok() ? Status{table, code} : unknown_status;
}

Status read_rejection(XdrReader& reader) {
    const Status status = read_status(reader, Table::rpc_reject);
    return status.code == auth_error ? read_status(reader, Table::rpc_auth) : status;
}

Status read_acceptance(XdrReader& reader) {
    skip_verifier(reader);
    return read_status(reader, Table::rpc_accept);
}

void read_results(XdrReader reader, const ReplyContext& context, RpcReplyHeader& reply) {
    const KnownProcedure known = find_procedure(context.procedure);
    if (reply.status != accepted_status) {
        // A COMPOUND that the RPC layer turns away never reaches its SEQUENCE.
        reply.sequence_failed = known.result() == Result::compound && reply.status != unknown_status;
        return;
    }
    if (known.result() == Result::no_status || context.protection == BodyProtection::gss_control) return;

    XdrReader results = unwrap_body(reader, context.protection);
    if (known.result() == Result::cookie_then_status) results.opaque();
    reply.status = read_status(results, known.program->statuses);
    if (known.result() != Result::compound) return;
    reply.sequence_failed =
        reply.status.code != 0 && nfs4::failed_at_sequence(results, context.procedure.form);
    reply.slots = nfs4::granted_slots(results, context.procedure.form);
}

}  // namespace

std::optional<Preamble> decode_preamble(std::span<const std::uint8_t> head) {
    XdrReader reader(head);
    return read_preamble(reader);
}

std::optional<RpcCallHeader> decode_call(std::span<const std::uint8_t> head, bool on_back_channel,
                                         std::span<const std::uint8_t>* file_handle) {
    XdrReader reader(head);
    const std::optional<Preamble> preamble = read_preamble(reader);
    if (!preamble || preamble->type != MessageType::call || reader.u32() != rpc_version) return std::nullopt;

    RpcCallHeader call{.xid = preamble->xid};
    call.procedure.program = reader.u32();
    call.procedure.version = reader.u32();
    call.procedure.number = reader.u32();
    if (!reader.ok()) return std::nullopt;
    if (on_back_channel || is_usual_nfs_callback(call.procedure))
        call.procedure.form = Procedure::Form::nfs_callback;

    read_credential(reader, call);
    skip_verifier(reader);
    const XdrReader::Bytes handle = read_arguments(reader, call);
    call.file_handle_hash = hash_file_handle(handle);
    call.ganesha_file = ganesha::read_file(handle);
    if (file_handle != nullptr) *file_handle = handle;
    return call;
}

std::optional<RpcReplyHeader> decode_reply(std::span<const std::uint8_t> head,
                                           const std::optional<ReplyContext>& context) {
    XdrReader reader(head);
    const std::optional<Preamble> preamble = read_preamble(reader);
    if (!preamble || preamble->type != MessageType::reply) return std::nullopt;
    const std::uint32_t reply_stat = reader.u32();
    if (reply_stat != msg_accepted && reply_stat != msg_denied) return std::nullopt;

    RpcReplyHeader reply{.xid = preamble->xid};
    reply.status = reply_stat == msg_denied ? read_rejection(reader) : read_acceptance(reader);
    if (context) {
        read_results(reader, *context, reply);
    } else if (reply.status == accepted_status) {
        reply.status = unknown_status;  // The program may still have failed.
    }
    return reply;
}

}  // namespace rpcscope::protocol::oncrpc

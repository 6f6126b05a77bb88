#include "protocol/rx/afs_request.h"

#include "protocol/rx/afs_services.h"
#include "protocol/rx/rxkad_auth.h"
#include "protocol/xdr_reader.h"

namespace rpcscope::protocol::afs {
namespace {

using Form = Procedure::Form;

constexpr std::uint8_t rxnull = 0;
constexpr std::uint8_t rxkad = 2;

constexpr std::uint16_t fileserver_port = 7000;
constexpr std::uint16_t cache_manager_port = 7001;
constexpr std::uint16_t bos_port = 7007;

/// Where opcodes collide, a callback has at most one word of arguments and a fileserver call has a FID.
constexpr std::uint32_t longest_colliding_callback = 2 * XdrReader::word_size;

AfsServer server_by_port(const Connection& connection) {
    switch (connection.server_port) {
        case fileserver_port: return AfsServer::fileserver;
        case cache_manager_port: return AfsServer::cache_manager;
        case bos_port: return AfsServer::bos;
        // A cache manager can be on any port, but it is the only one of the three that a fileserver calls.
        default:
            return connection.client_port == fileserver_port ? AfsServer::cache_manager
                                                             : AfsServer::fileserver;
    }
}

AfsServer server_by_opcode(const Connection& connection, std::uint32_t opcode,
                           std::optional<std::uint32_t> length) {
    const auto serves = [&](AfsServer server) {
        return find_opcode(shared_service, server, opcode) != nullptr;
    };
    if (serves(AfsServer::bos)) return AfsServer::bos;
    const bool on_fileserver = serves(AfsServer::fileserver);
    const bool on_cache_manager = serves(AfsServer::cache_manager);
    if (on_fileserver != on_cache_manager)
        return on_fileserver ? AfsServer::fileserver : AfsServer::cache_manager;

    const bool port_decides = connection.server_port == fileserver_port || connection.server_port == bos_port;
    if (!on_fileserver || port_decides) return server_by_port(connection);
    return length && *length <= longest_colliding_callback ? AfsServer::cache_manager : AfsServer::fileserver;
}

/// No volume or transaction has id 0, which is also what a read past the head gives.
void read_subject(XdrReader& arguments, VolumeArgument where, RxRequest& request) {
    bool is_one_fid = false;
    switch (where) {
        case VolumeArgument::none: return;
        case VolumeArgument::first: break;
        case VolumeArgument::second: xdr::u32(arguments); break;
        case VolumeArgument::fid: is_one_fid = true; break;
        case VolumeArgument::fid_list: {
            const std::uint32_t count = arguments.u32();
            if (count == 0) return;
            is_one_fid = count == 1;
            break;
        }
        case VolumeArgument::transaction:
        case VolumeArgument::ended_transaction:
            request.step =
                where == VolumeArgument::transaction ? TransactionStep::uses : TransactionStep::ends;
            request.transaction = arguments.u32();
            return;
        case VolumeArgument::created_volume:
            xdr::fields<xdr::u32, xdr::opaque, xdr::u32, xdr::u32>(arguments);
            [[fallthrough]];
        case VolumeArgument::opened_volume: request.step = TransactionStep::opens; break;
        case VolumeArgument::signalled_volume: xdr::fields<xdr::opaque, xdr::u32>(arguments); break;
    }
    const Fid fid{arguments.u32(), arguments.u32(), arguments.u32()};
    if (fid.volume == 0) return;
    request.volume = fid.volume;
    if (is_one_fid && arguments.ok()) request.fid = fid;
}

/// rxkad's three levels share a security index, and only `clear` leaves the first word unencrypted.
/// Ciphertext equals one of a service's opcodes in about one call of 40 million.
bool is_rxkad_clear(const OpcodeInfo* opcode, std::optional<std::uint32_t> length) {
    if (opcode == nullptr) return false;
    const bool lacks_arguments = opcode->volume != VolumeArgument::none && length == XdrReader::word_size;
    return !lacks_arguments;
}

RxRequest encrypted_request(const Connection& connection) {
    RxRequest request{unseen_procedure(connection)};
    request.procedure.form = Form::encrypted;
    return request;
}

}  // namespace

Procedure unseen_procedure(const Connection& connection) {
    Procedure procedure{.protocol = Protocol::rx, .form = Form::unseen, .program = connection.service};
    if (connection.service == shared_service) procedure.afs_server = server_by_port(connection);
    return procedure;
}

RxRequest decode_request(const Connection& connection, std::span<const std::uint8_t> head,
                         std::optional<std::uint32_t> length, std::uint32_t first_packet_length) {
    if (connection.security_index != rxnull && connection.security_index != rxkad)
        return encrypted_request(connection);

    Procedure procedure = unseen_procedure(connection);
    XdrReader reader(head);
    const std::uint32_t opcode = reader.u32();
    if (!reader.ok()) return {procedure};

    if (connection.service == shared_service)
        procedure.afs_server = server_by_opcode(connection, opcode, length);
    const OpcodeInfo* info = find_opcode(connection.service, procedure.afs_server, opcode);
    if (connection.security_index == rxkad && !is_rxkad_clear(info, length)) {
        RxRequest request = encrypted_request(connection);
        rxkad_auth::read_subject(head, first_packet_length, request);
        return request;
    }

    procedure.form = procedure.afs_server == AfsServer::cache_manager ? Form::afs_callback : Form::plain;
    procedure.number = opcode;
    RxRequest request{procedure};
    if (info != nullptr) read_subject(reader, info->volume, request);
    return request;
}

RxRequest decode_unsealed_request(std::uint16_t service, std::span<const std::uint8_t> head) {
    // No cache manager is called under rxkad, and bosserver's opcodes are its own.
    return decode_request({.service = service, .server_port = fileserver_port}, head, std::nullopt, 0);
}

std::uint32_t transaction_in_reply(const Connection& connection, std::span<const std::uint8_t> head,
                                   std::uint32_t length) {
    const bool follows_volume = length == 2 * XdrReader::word_size;
    if (connection.service != volume_service || (length != XdrReader::word_size && !follows_volume)) return 0;
    XdrReader reply(head);
    if (follows_volume) reply.u32();
    return reply.u32();
}

}  // namespace rpcscope::protocol::afs

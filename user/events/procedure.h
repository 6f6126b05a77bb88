#pragma once

#include <compare>
#include <cstdint>
#include <utility>

#include "base/enum_name.h"

namespace rpcscope::inline events {

enum class Protocol : std::uint8_t { oncrpc, rx };

constexpr std::string_view name_of(Protocol protocol) {
    return enum_name(protocol, "oncrpc", "rx");
}

/// The three that share Rx service 1. Every other service keeps the first value.
enum class AfsServer : std::uint8_t { fileserver, cache_manager, bos };

/// What a call asks for, in numbers. protocol/names.h gives the words.
struct Procedure {
    /// Values of `operation` that are not NFSv4 operation numbers.
    static constexpr std::uint32_t no_operation = 0;
    static constexpr std::uint32_t truncated_operation = 0xffffffff;
    static constexpr std::uint32_t encrypted_operation = 0xfffffffe;

    enum class Form : std::uint8_t {
        plain,
        nfs_callback,  ///< The NFSv4 back channel, whose program number each client picks.
        afs_callback,  ///< The AFS cache manager, with an opcode that could be read.
        encrypted,     ///< Rx security hides the opcode.
        unseen,        ///< The Rx packet with the opcode was not seen.
    };

    Protocol protocol = Protocol::oncrpc;
    Form form = Form::plain;
    AfsServer afs_server = AfsServer::fileserver;  ///< Set even when the opcode is hidden or unseen.
    std::uint32_t program = 0;                     ///< ONC RPC program, or Rx service id.
    std::uint32_t version = 0;
    std::uint32_t number = 0;                ///< ONC RPC procedure, or Rx opcode.
    std::uint32_t operation = no_operation;  ///< A COMPOUND's main operation.

    bool operator==(const Procedure&) const = default;
    auto operator<=>(const Procedure&) const = default;

    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Procedure& procedure) {
        return Hash::combine(std::move(hash), procedure.protocol, procedure.form, procedure.afs_server,
                             procedure.program, procedure.version, procedure.number, procedure.operation);
    }
};

/// How a call ended, as a code in one of the protocols' tables. protocol/names.h gives the words.
struct Status {
    enum class Table : std::uint8_t {
        none,        ///< No reply was seen.
        unknown,     ///< The call was accepted, but its result is encrypted or was not copied.
        rpc_accept,  ///< accept_stat, also for procedures whose result has no status of its own.
        rpc_reject,
        rpc_auth,
        nfs2,
        nfs3,
        nfs4,
        mount,
        nlm,
        nlm4,
        nsm,
        rquota,
        rx,  ///< 0, or the abort code.
        yfs_rxgk,
    };

    Table table = Table::none;
    std::int32_t code = 0;

    bool operator==(const Status&) const = default;
    auto operator<=>(const Status&) const = default;

    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Status& status) {
        return Hash::combine(std::move(hash), status.table, status.code);
    }
};

}  // namespace rpcscope::inline events

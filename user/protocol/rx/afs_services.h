#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "events/procedure.h"

// The AFS services that are known by name, and their opcodes.
namespace rpcscope::protocol::afs {

/// The service id of the fileserver, the cache manager and bosserver alike.
inline constexpr std::uint32_t shared_service = 1;
inline constexpr std::uint32_t volume_service = 4;
inline constexpr std::uint32_t vote_service = 50;

/// How a call's arguments say which volume it is about.
enum class VolumeArgument : std::uint8_t {
    none,
    first,
    second,
    fid,
    fid_list,  ///< A counted list, which may be empty.
    transaction,
    ended_transaction,
    opened_volume,     ///< The first word. The reply has a transaction for it, as it has for the next.
    created_volume,    ///< After a partition, a name, a type and a parent.
    signalled_volume,  ///< After a name and a type.
};

struct OpcodeInfo {
    std::uint32_t number = 0;
    std::string_view name;
    VolumeArgument volume = VolumeArgument::none;
};

struct ServiceInfo {
    std::uint32_t id = 0;
    std::string_view name;
    std::span<const OpcodeInfo> opcodes;
    AfsServer server = AfsServer::fileserver;
};

std::span<const ServiceInfo> all_services();

/// Null if it is unknown.
const ServiceInfo* find_service(std::uint32_t id, AfsServer server = AfsServer::fileserver);

/// Null if the service or the opcode is unknown.
const OpcodeInfo* find_opcode(std::uint32_t service_id, AfsServer server, std::uint32_t opcode);

}  // namespace rpcscope::protocol::afs

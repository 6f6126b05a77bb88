#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "events/procedure.h"

// The AFS services that are known by name, and their opcodes.
namespace rpcscope::protocol::afs {

/// The service id of the fileserver, the cache manager and bosserver alike.
inline constexpr std::uint32_t shared_service = 1;
inline constexpr std::uint32_t vote_service = 50;

/// Which word of the arguments is a volume id. A FID starts with one.
enum class VolumeArgument : std::uint8_t {
    none,
    first,
    second,
    in_list,  ///< In the first FID of a counted list, which may be empty.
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

/// Null if it is unknown.
const ServiceInfo* find_service(std::uint32_t id, AfsServer server = AfsServer::fileserver);

/// Null if the service or the opcode is unknown.
const OpcodeInfo* find_opcode(std::uint32_t service_id, AfsServer server, std::uint32_t opcode);

}  // namespace rpcscope::protocol::afs

#pragma once

#include <cstdint>
#include <span>

#include "events/rx_packet.h"

// rxkad's level `auth` encrypts only a packet's first 8 bytes: a check word and the opcode.
namespace rpcscope::protocol::afs::rxkad_auth {

/// Adds the volume and the FID to an encrypted `request`, if the packet cannot be of level `crypt` and its
/// arguments have a shape that says so without the opcode. `length` is the packet's, or 0 in a jumbogram.
void read_subject(std::span<const std::uint8_t> head, std::uint32_t length, RxRequest& request);

}  // namespace rpcscope::protocol::afs::rxkad_auth

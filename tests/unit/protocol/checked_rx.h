#pragma once

#include <cstdint>
#include <optional>

#include "protocol/rx/rx.h"
#include "unit/rx_builder.h"

namespace rpcscope::test {

struct Ports {
    std::uint16_t source = 40000;
    std::uint16_t destination = 7000;
};

/// Decodes a whole datagram. It also decodes every prefix, and fails the test if one gives a value that is
/// neither the whole datagram's nor "unknown".
std::optional<RxPacket> checked_rx(const RxBytes& bytes, Ports ports = {});

/// Throws, and so fails the test, if the datagram is rejected or has another type.
template <typename Body>
Body checked_body(const RxBytes& bytes, Ports ports = {}) {
    return std::get<Body>(checked_rx(bytes, ports).value().body);
}

}  // namespace rpcscope::test

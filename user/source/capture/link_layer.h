#pragma once

#include <cstdint>
#include <optional>

#include "source/capture/packet.h"
#include "source/capture/unread.h"

namespace rpcscope::source::capture {

namespace ether_type {
inline constexpr std::uint16_t ipv4 = 0x0800;
inline constexpr std::uint16_t ipv6 = 0x86dd;
inline constexpr std::uint16_t ethernet = 0x6558;
inline constexpr std::uint16_t mpls = 0x8847;
inline constexpr std::uint16_t mpls_multicast = 0x8848;
}  // namespace ether_type

/// What a link or a tunnel carries.
struct Carried {
    std::uint16_t ether_type = 0;  ///< Either kind of IP stands for both, since IP tells its own version.
    Payload bytes;
    Vantage vantage;
};

bool is_readable_link(std::uint16_t link_type);

/// What follows the link's own header. Here and below, what cannot be read is counted in `unread`.
std::optional<Carried> strip_link_layer(std::uint16_t link_type, const Payload& frame, const Vantage& vantage,
                                        Unread& unread);

/// Passes Ethernet headers, VLAN tags and MPLS labels. False unless IP follows them.
bool skip_to_ip(Carried& carried, Unread& unread);

}  // namespace rpcscope::source::capture

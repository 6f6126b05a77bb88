// The layouts are those of https://www.tcpdump.org/linktypes.html.
#include "source/capture/link_layer.h"

namespace rpcscope::source::capture {
namespace {

bool is_vlan_tag(std::uint16_t ether_type) {
    return ether_type == 0x8100 || ether_type == 0x88a8 || ether_type == 0x9100;
}

std::optional<LinkPayload> ip_after_tags(std::uint16_t ether_type, Payload rest, const Vantage& vantage) {
    constexpr std::uint16_t ipv4 = 0x0800;
    constexpr std::uint16_t ipv6 = 0x86dd;
    constexpr std::uint32_t tag_bytes = 4;
    for (; is_vlan_tag(ether_type) && rest.shows(tag_bytes); rest = rest.after(tag_bytes)) {
        ether_type = rest.u16(2);
    }
    if (ether_type != ipv4 && ether_type != ipv6) return std::nullopt;
    return LinkPayload{rest, vantage};
}

std::optional<LinkPayload> strip_ethernet(const Payload& frame) {
    constexpr std::uint32_t header_bytes = 14;
    if (!frame.shows(header_bytes)) return std::nullopt;
    return ip_after_tags(frame.u16(12), frame.after(header_bytes), {});
}

std::optional<LinkPayload> strip_cooked_v1(const Payload& frame) {
    constexpr std::uint32_t header_bytes = 16;
    if (!frame.shows(header_bytes)) return std::nullopt;
    const std::uint16_t packet_type = frame.u16(0);
    return ip_after_tags(frame.u16(14), frame.after(header_bytes),
                         {.kind = Vantage::Kind::any_unnamed, .interface = packet_type});
}

std::optional<LinkPayload> strip_cooked_v2(const Payload& frame) {
    constexpr std::uint32_t header_bytes = 20;
    if (!frame.shows(header_bytes)) return std::nullopt;
    const std::uint32_t interface_index = frame.u32(4);
    const std::uint8_t packet_type = frame.seen[10];
    return ip_after_tags(frame.u16(0), frame.after(header_bytes),
                         {.kind = Vantage::Kind::any_named, .interface = interface_index << 8 | packet_type});
}

std::optional<LinkPayload> strip_loopback(const Payload& frame) {
    constexpr std::uint32_t header_bytes = 4;
    if (!frame.shows(header_bytes)) return std::nullopt;
    // The address family is in the byte order of the host that wrote it, and each BSD has its own for IPv6.
    const int family = frame.seen[0] | frame.seen[3];
    if (family != 2 && family != 24 && family != 28 && family != 30) return std::nullopt;
    return LinkPayload{frame.after(header_bytes)};
}

}  // namespace

std::optional<LinkPayload> strip_link_layer(LinkType type, const Payload& frame) {
    switch (type) {
        case LinkType::ethernet: return strip_ethernet(frame);
        case LinkType::cooked_v1: return strip_cooked_v1(frame);
        case LinkType::cooked_v2: return strip_cooked_v2(frame);
        case LinkType::loopback: return strip_loopback(frame);
        case LinkType::raw: break;
    }
    return LinkPayload{frame};
}

}  // namespace rpcscope::source::capture

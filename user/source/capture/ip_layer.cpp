#include "source/capture/ip_layer.h"

#include <netinet/in.h>

namespace rpcscope::source::capture {
namespace {

IpResult set_payload(std::uint8_t protocol, const Payload& payload, IpPacket& packet) {
    if (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP) return IpResult::other_protocol;
    packet.transport = protocol == IPPROTO_TCP ? Transport::tcp : Transport::udp;
    packet.payload = payload;
    return IpResult::tcp_or_udp;
}

// A segment that the network card is to split can have a length of 0. Otherwise the length cuts off padding.
std::uint32_t true_length(std::uint16_t stated, const Payload& bytes) {
    return stated == 0 ? bytes.length : stated;
}

// RFC 791, 3.1.
IpResult parse_ipv4(const Payload& bytes, IpPacket& packet) {
    constexpr std::uint32_t shortest_header = 20;
    if (!bytes.shows(shortest_header)) return IpResult::malformed;
    const std::uint32_t header = (bytes.seen[0] & 0xfU) * 4;
    const std::uint32_t length = true_length(bytes.u16(2), bytes);
    if (header < shortest_header || length < header || length > bytes.length) return IpResult::malformed;
    packet.id = bytes.u16(4);
    packet.more_fragments = (bytes.u16(6) & 0x2000) != 0;
    packet.fragment_offset = (bytes.u16(6) & 0x1fffU) * 8;
    packet.source = Address::from_ipv4(&bytes.seen[12]);
    packet.destination = Address::from_ipv4(&bytes.seen[16]);
    return set_payload(bytes.seen[9], bytes.first(length).after(header), packet);
}

bool is_extension_header(std::uint8_t type) {
    return type == IPPROTO_HOPOPTS || type == IPPROTO_ROUTING || type == IPPROTO_FRAGMENT ||
           type == IPPROTO_AH || type == IPPROTO_DSTOPTS;
}

// RFC 8200, sections 3 and 4; RFC 4302, 2.2, for the length of AH.
IpResult parse_ipv6(const Payload& bytes, IpPacket& packet) {
    constexpr std::uint32_t header = 40;
    constexpr std::uint32_t shortest_extension = 8;
    if (!bytes.shows(header)) return IpResult::malformed;
    packet.source = Address::from_ipv6(&bytes.seen[8]);
    packet.destination = Address::from_ipv6(&bytes.seen[24]);
    Payload rest = bytes.after(header);
    const std::uint32_t length = true_length(bytes.u16(4), rest);
    if (length > rest.length) return IpResult::malformed;
    rest = rest.first(length);

    std::uint8_t type = bytes.seen[6];
    while (is_extension_header(type) && !packet.is_fragment()) {
        if (!rest.shows(shortest_extension)) return IpResult::malformed;
        std::uint32_t extension = type == IPPROTO_AH ? (rest.seen[1] + 2U) * 4 : (rest.seen[1] + 1U) * 8;
        if (type == IPPROTO_FRAGMENT) {
            extension = shortest_extension;
            packet.fragment_offset = rest.u16(2) & 0xfff8U;
            packet.more_fragments = (rest.u16(2) & 1) != 0;
            packet.id = rest.u32(4);
        }
        if (extension > rest.length) return IpResult::malformed;
        type = rest.seen[0];
        rest = rest.after(extension);
    }
    return set_payload(type, rest, packet);
}

}  // namespace

IpResult parse_ip(const Payload& bytes, IpPacket& packet) {
    const int version = bytes.shows(1) ? bytes.seen[0] >> 4 : 0;
    if (version == 4) return parse_ipv4(bytes, packet);
    return version == 6 ? parse_ipv6(bytes, packet) : IpResult::malformed;
}

}  // namespace rpcscope::source::capture

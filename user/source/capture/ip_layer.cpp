#include "source/capture/ip_layer.h"

#include <netinet/in.h>

namespace rpcscope::source::capture {
namespace {

bool refuse_as_malformed(Unread& unread) {
    unread.count_malformed();
    return false;
}

/// Cuts off any padding. False if the stated length is impossible.
bool set_length(Payload& bytes, std::uint16_t stated, const IpPacket& packet) {
    // A segment that the network card is to split can have a length of 0.
    if (stated == 0) return true;
    // A mirror may pass on only the start of each packet.
    if (stated > bytes.length && packet.vantage.network == 0) return false;
    bytes = {bytes.first(stated).seen, stated};
    return true;
}

// RFC 791, 3.1.
bool parse_ipv4(Payload bytes, IpPacket& packet, Unread& unread) {
    constexpr std::uint32_t shortest_header = 20;
    if (!unread.has_header(bytes, shortest_header)) return false;
    const std::uint32_t header = (bytes.seen[0] & 0xfU) * 4;
    if (header < shortest_header || !set_length(bytes, bytes.u16(2), packet) || bytes.length < header)
        return refuse_as_malformed(unread);
    packet.id = bytes.u16(4);
    packet.more_fragments = (bytes.u16(6) & 0x2000) != 0;
    packet.fragment_offset = (bytes.u16(6) & 0x1fffU) * 8;
    packet.source = Address::from_ipv4(&bytes.seen[12]);
    packet.destination = Address::from_ipv4(&bytes.seen[16]);
    packet.protocol = bytes.seen[9];
    packet.payload = bytes.after(header);
    return true;
}

bool is_extension_header(std::uint8_t type) {
    return type == IPPROTO_HOPOPTS || type == IPPROTO_ROUTING || type == IPPROTO_FRAGMENT ||
           type == IPPROTO_AH || type == IPPROTO_DSTOPTS;
}

// RFC 8200, sections 3 and 4; RFC 4302, 2.2, for the length of AH.
bool parse_ipv6(const Payload& bytes, IpPacket& packet, Unread& unread) {
    constexpr std::uint32_t header = 40;
    constexpr std::uint32_t shortest_extension = 8;
    if (!unread.has_header(bytes, header)) return false;
    packet.source = Address::from_ipv6(&bytes.seen[8]);
    packet.destination = Address::from_ipv6(&bytes.seen[24]);
    Payload rest = bytes.after(header);
    if (!set_length(rest, bytes.u16(4), packet)) return refuse_as_malformed(unread);

    std::uint8_t type = bytes.seen[6];
    while (is_extension_header(type) && !packet.is_fragment()) {
        if (!unread.has_header(rest, shortest_extension)) return false;
        std::uint32_t extension = type == IPPROTO_AH ? (rest.seen[1] + 2U) * 4 : (rest.seen[1] + 1U) * 8;
        if (type == IPPROTO_FRAGMENT) {
            extension = shortest_extension;
            packet.fragment_offset = rest.u16(2) & 0xfff8U;
            packet.more_fragments = (rest.u16(2) & 1) != 0;
            packet.id = rest.u32(4);
        }
        if (extension > rest.length) return refuse_as_malformed(unread);
        type = rest.seen[0];
        rest = rest.after(extension);
    }
    packet.protocol = type;
    packet.payload = rest;
    return true;
}

}  // namespace

bool parse_ip(const Payload& bytes, IpPacket& packet, Unread& unread) {
    if (!unread.has_header(bytes, 1)) return false;
    const int version = bytes.seen[0] >> 4;
    if (version == 4) return parse_ipv4(bytes, packet, unread);
    return version == 6 ? parse_ipv6(bytes, packet, unread) : refuse_as_malformed(unread);
}

}  // namespace rpcscope::source::capture

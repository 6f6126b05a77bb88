// The layouts are those of https://www.tcpdump.org/linktypes.html.
#include "source/capture/link_layer.h"

namespace rpcscope::source::capture {
namespace {

enum class Link : std::uint8_t { unknown, ethernet, cooked_v1, cooked_v2, raw, loopback };

Link link_of(std::uint16_t link_type) {
    switch (link_type) {
        case 1: return Link::ethernet;
        case 113: return Link::cooked_v1;
        case 276: return Link::cooked_v2;
        case 12:  // Some writers store their system's own number for raw IP.
        case 14:
        case 101:
        case 228:
        case 229: return Link::raw;
        case 0:
        case 108: return Link::loopback;
        default: return Link::unknown;
    }
}

std::optional<Carried> strip_cooked_v1(const Payload& frame, Vantage vantage, Unread& unread) {
    constexpr std::uint32_t header_bytes = 16;
    if (!unread.has_header(frame, header_bytes)) return std::nullopt;
    vantage.kind = Vantage::Kind::any_unnamed;
    vantage.interface = frame.u16(0);  // The packet's type.
    return Carried{frame.u16(14), frame.after(header_bytes), vantage};
}

std::optional<Carried> strip_cooked_v2(const Payload& frame, Vantage vantage, Unread& unread) {
    constexpr std::uint32_t header_bytes = 20;
    if (!unread.has_header(frame, header_bytes)) return std::nullopt;
    const std::uint8_t packet_type = frame.seen[10];
    vantage.kind = Vantage::Kind::any_named;
    vantage.interface = frame.u32(4) << 8 | packet_type;
    return Carried{frame.u16(0), frame.after(header_bytes), vantage};
}

std::optional<Carried> strip_loopback(const Payload& frame, const Vantage& vantage, Unread& unread) {
    constexpr std::uint32_t header_bytes = 4;
    if (!unread.has_header(frame, header_bytes)) return std::nullopt;
    // The address family is in the byte order of the host that wrote it, and each BSD has its own for IPv6.
    const int family = frame.seen[0] | frame.seen[3];
    if (family != 2 && family != 24 && family != 28 && family != 30) return std::nullopt;
    return Carried{ether_type::ipv4, frame.after(header_bytes), vantage};
}

/// For a header that ends with the type of what follows it.
bool pass_header(Carried& carried, std::uint32_t header_bytes, Unread& unread) {
    if (!unread.has_header(carried.bytes, header_bytes)) return false;
    carried.ether_type = carried.bytes.u16(header_bytes - 2);
    carried.bytes = carried.bytes.after(header_bytes);
    return true;
}

bool has_ether_type_at(const Payload& bytes, std::uint32_t offset) {
    if (!bytes.shows(offset + 2)) return false;
    const std::uint16_t type = bytes.u16(offset);
    return type == ether_type::ipv4 || type == ether_type::ipv6 || type == 0x8100 || type == 0x88a8 ||
           type == 0x0806;
}

// RFC 3032. Nothing says what follows the last label: IP, or Ethernet with or without a control word (RFC
// 4448).
bool pass_label(Carried& carried, Unread& unread) {
    constexpr std::uint32_t word_bytes = 4;
    Payload& bytes = carried.bytes;
    if (!unread.has_header(bytes, 2 * word_bytes)) return false;
    const std::uint32_t entry = bytes.u32(0);
    bytes = bytes.after(word_bytes);
    if ((entry & 0x100) == 0) return true;

    carried.vantage.enter_network(entry >> 12);
    const int version = bytes.seen[0] >> 4;
    const bool is_ip = version == 4 || version == 6;
    const bool fills_frame = version == 4 && bytes.u16(2) == bytes.length;
    const bool has_global_source = version == 6 && bytes.shows(9) && bytes.seen[8] >> 5 == 1;
    if (version == 0 && has_ether_type_at(bytes, word_bytes + 12)) {
        bytes = bytes.after(word_bytes);
        carried.ether_type = ether_type::ethernet;
    } else if (has_ether_type_at(bytes, 12) && !fills_frame && !has_global_source) {
        carried.ether_type = ether_type::ethernet;
    } else if (is_ip) {
        carried.ether_type = ether_type::ipv4;
    } else {
        unread.count(Unread::Kind::ether_type, carried.ether_type);
        return false;
    }
    return true;
}

}  // namespace

bool is_readable_link(std::uint16_t link_type) {
    return link_of(link_type) != Link::unknown;
}

std::optional<Carried> strip_link_layer(std::uint16_t link_type, const Payload& frame, const Vantage& vantage,
                                        Unread& unread) {
    switch (link_of(link_type)) {
        case Link::ethernet: return Carried{ether_type::ethernet, frame, vantage};
        case Link::cooked_v1: return strip_cooked_v1(frame, vantage, unread);
        case Link::cooked_v2: return strip_cooked_v2(frame, vantage, unread);
        case Link::loopback: return strip_loopback(frame, vantage, unread);
        case Link::raw: return Carried{ether_type::ipv4, frame, vantage};
        case Link::unknown: break;
    }
    unread.count(Unread::Kind::link_type, link_type);
    return std::nullopt;
}

bool skip_to_ip(Carried& carried, Unread& unread) {
    for (bool passed = true; passed;) {
        switch (carried.ether_type) {
            case ether_type::ipv4:
            case ether_type::ipv6: return true;
            case ether_type::ethernet: passed = pass_header(carried, 14, unread); break;
            case 0x8100:  // VLAN tags.
            case 0x88a8:
            case 0x9100: passed = pass_header(carried, 4, unread); break;
            case ether_type::mpls:
            case ether_type::mpls_multicast: passed = pass_label(carried, unread); break;
            default: unread.count(Unread::Kind::ether_type, carried.ether_type); return false;
        }
    }
    return false;
}

}  // namespace rpcscope::source::capture

#include "source/capture/tunnels.h"

#include <netinet/in.h>

#include "bpf/recognise.h"

namespace rpcscope::source::capture {
namespace {

constexpr std::uint32_t udp_bytes = 8;
/// Of VXLAN, and of Geneve without options. Both end with the network's id and a spare byte.
constexpr std::uint32_t overlay_bytes = 8;

enum class Overlay : std::uint8_t { none, vxlan, vxlan_gpe, geneve, gre, mpls };

/// Any port can be given to VXLAN. This is too exact a likeness to come by chance.
bool is_vxlan_around_ip(const Payload& body) {
    constexpr std::uint32_t ip_offset = overlay_bytes + 14;
    constexpr std::uint32_t ipv6_header = 40;
    if (!body.shows(ip_offset + 6) || body.u32(0) != 0x08000000) return false;
    const Payload ip = body.after(ip_offset);
    const std::uint16_t type = body.u16(ip_offset - 2);
    if (type == ether_type::ipv4) return ip.seen[0] >> 4 == 4 && ip.u16(2) == ip.length;
    return type == ether_type::ipv6 && ip.seen[0] >> 4 == 6 && ip.u16(4) + ipv6_header == ip.length;
}

bool is_tunnelled_type(std::uint16_t type) {
    return type == ether_type::ethernet || type == ether_type::ipv4 || type == ether_type::ipv6 ||
           type == ether_type::mpls;
}

// A client can happen to call from one of these ports, so the port alone does not decide.
Overlay overlay_of(const IpPacket& packet) {
    const Payload body = packet.payload.after(udp_bytes);
    if (!body.shows(overlay_bytes)) return Overlay::none;
    const auto head = body.first(RPC_CHECKED_BYTES).seen;
    if (is_rpc_call(head.data(), head.size()) || is_rpc_reply(head.data(), head.size())) return Overlay::none;
    const auto only_if = [](bool holds, Overlay overlay) { return holds ? overlay : Overlay::none; };
    const bool ends_with_id = head[7] == 0;
    switch (packet.receiver().port) {
        case 4789:  // RFC 7348. The flag that is let pass is that of group policy.
        case 8472: return only_if((head[0] & 0x7f) == 0x08 && ends_with_id, Overlay::vxlan);
        case 4790: return only_if((head[0] & 0xfc) == 0x0c && body.u16(1) == 0, Overlay::vxlan_gpe);
        case 6081: return only_if(head[0] >> 6 == 0 && is_tunnelled_type(body.u16(2)), Overlay::geneve);
        case 4754: return only_if((body.u16(0) & 0x4fff) == 0, Overlay::gre);   // RFC 8086.
        case 6635: return only_if(packet.sender().port > 7021, Overlay::mpls);  // RFC 7510; AFS is below.
        default: return only_if(ends_with_id && is_vxlan_around_ip(body), Overlay::vxlan);
    }
}

// draft-foschiano-erspan. Type I has no header, and is known by the lack of a sequence number in GRE's.
std::optional<Carried> open_erspan(Carried carried, bool is_type_3, Unread& unread) {
    constexpr int ip_frame = 2;
    const Payload& bytes = carried.bytes;
    std::uint32_t header = is_type_3 ? 12 : 8;
    if (!unread.has_header(bytes, header)) return std::nullopt;
    const int frame_type = is_type_3 ? bytes.seen[10] >> 2 & 0x1f : 0;
    if (frame_type != 0 && frame_type != ip_frame) return carried;
    if (is_type_3 && (bytes.seen[11] & 1) != 0) header += 8;  // The platform's own.
    carried.vantage.enter_network(bytes.u16(2) & 0x3ffU);     // The mirror's session.
    return Carried{frame_type == ip_frame ? ether_type::ipv4 : ether_type::ethernet, bytes.after(header),
                   carried.vantage};
}

// RFCs 2784 and 2890.
std::optional<Carried> open_gre(const Payload& bytes, Vantage vantage, Unread& unread) {
    enum Flag : std::uint16_t {
        checksum = 0x8000,
        routing = 0x4000,
        key = 0x2000,
        sequence = 0x1000,
        version = 7
    };
    constexpr std::uint16_t erspan_1_or_2 = 0x88be;
    constexpr std::uint16_t erspan_3 = 0x22eb;
    if (!unread.has_header(bytes, 4)) return std::nullopt;
    const auto has = [&](Flag flag) { return (bytes.u16(0) & flag) != 0; };
    if (has(routing) || has(version)) {
        unread.count(Unread::Kind::ip_protocol, IPPROTO_GRE);
        return std::nullopt;
    }
    const std::uint32_t key_offset = has(checksum) ? 8 : 4;
    const std::uint32_t header = key_offset + (has(key) ? 4 : 0) + (has(sequence) ? 4 : 0);
    if (!unread.has_header(bytes, header)) return std::nullopt;
    if (has(key)) vantage.enter_network(bytes.u32(key_offset));

    Carried carried{bytes.u16(2), bytes.after(header), vantage};
    if (carried.ether_type == erspan_1_or_2 && !has(sequence)) carried.ether_type = ether_type::ethernet;
    if (carried.ether_type != erspan_1_or_2 && carried.ether_type != erspan_3) return carried;
    return open_erspan(carried, carried.ether_type == erspan_3, unread);
}

std::uint16_t type_after_gpe(std::uint8_t next_protocol) {
    constexpr std::uint16_t service_header = 0x894f;
    switch (next_protocol) {
        case 1:
        case 2: return ether_type::ipv4;
        case 3: return ether_type::ethernet;
        case 5: return ether_type::mpls;
        default: return service_header;
    }
}

std::optional<Carried> open_overlay(const IpPacket& packet, Vantage between_ends, Unread& unread) {
    const Overlay overlay = overlay_of(packet);
    const Payload body = packet.payload.after(udp_bytes);
    if (overlay == Overlay::gre) return open_gre(body, between_ends, unread);
    if (overlay == Overlay::mpls) return Carried{ether_type::mpls, body, packet.vantage};

    // The id alone names the network, since a guest can move to another host.
    Carried carried{ether_type::ethernet, body.after(overlay_bytes), packet.vantage};
    carried.vantage.enter_network(body.u32(4) >> 8);
    if (overlay == Overlay::vxlan_gpe) carried.ether_type = type_after_gpe(body.seen[3]);
    if (overlay == Overlay::geneve) {  // RFC 8926.
        carried.ether_type = body.u16(2);
        carried.bytes = carried.bytes.after((body.seen[0] & 0x3fU) * 4);
    }
    return carried;
}

}  // namespace

bool may_be_tunnel(const IpPacket& packet) {
    return packet.protocol == IPPROTO_UDP ? overlay_of(packet) != Overlay::none
                                          : packet.protocol != IPPROTO_TCP;
}

std::optional<Carried> open_tunnel(const IpPacket& packet, Unread& unread) {
    constexpr std::uint8_t mpls_in_ip = 137;
    constexpr std::uint8_t ethernet_in_ip = 143;
    Vantage between_ends = packet.vantage;
    between_ends.enter_network(stable_hash(std::min(packet.source, packet.destination),
                                           std::max(packet.source, packet.destination)));
    switch (packet.protocol) {
        case IPPROTO_UDP: return open_overlay(packet, between_ends, unread);
        case IPPROTO_GRE: return open_gre(packet.payload, between_ends, unread);
        case IPPROTO_IPIP:
        case IPPROTO_IPV6: return Carried{ether_type::ipv4, packet.payload, between_ends};
        case mpls_in_ip: return Carried{ether_type::mpls, packet.payload, packet.vantage};
        case ethernet_in_ip: return Carried{ether_type::ethernet, packet.payload, between_ends};
        default: unread.count(Unread::Kind::ip_protocol, packet.protocol); return std::nullopt;
    }
}

}  // namespace rpcscope::source::capture

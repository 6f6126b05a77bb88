#include "source/capture/unread.h"

#include <fmt/core.h>

#include <array>
#include <functional>
#include <string_view>

#include "source/capture/tunnels.h"

namespace rpcscope::source::capture {
namespace {

using Obstacle = Unread::Kind;

struct KnownObstacle {
    Obstacle kind;
    std::uint16_t number;
    std::string_view name;
};

constexpr auto known_obstacles = std::to_array<KnownObstacle>({
    {Obstacle::link_type, 9, "PPP"},
    {Obstacle::link_type, 105, "802.11"},
    {Obstacle::link_type, 127, "802.11 with radiotap"},
    {Obstacle::link_type, 197, "Endace ERF"},
    {Obstacle::link_type, 239, "NFLOG"},
    {Obstacle::link_type, 242, "IP over InfiniBand"},
    {Obstacle::link_type, 247, "InfiniBand"},
    {Obstacle::link_type, 253, "netlink"},
    {Obstacle::ether_type, 0x880b, "PPP"},
    {Obstacle::ether_type, 0x8864, "PPPoE"},
    {Obstacle::ether_type, 0x88e5, "MACsec"},
    {Obstacle::ether_type, 0x8915, "RoCE"},
    {Obstacle::ether_type, 0x894f, "NSH"},
    {Obstacle::ip_protocol, 47, "GRE with routing, or of a later version"},
    {Obstacle::ip_protocol, 50, "IPsec ESP"},
    {Obstacle::ip_protocol, 115, "L2TP"},
    {Obstacle::ip_protocol, 132, "SCTP"},
    {Obstacle::udp_port, 1194, "OpenVPN"},
    {Obstacle::udp_port, 1701, "L2TP"},
    {Obstacle::udp_port, 2152, "GTP"},
    {Obstacle::udp_port, 4500, "IPsec ESP"},
    {Obstacle::udp_port, 4789, "VXLAN of an unknown form"},
    {Obstacle::udp_port, 4790, "VXLAN-GPE of an unknown form"},
    {Obstacle::udp_port, 4791, "RoCE"},
    {Obstacle::udp_port, 6081, "Geneve of an unknown form"},
    {Obstacle::udp_port, 8472, "VXLAN of an unknown form"},
    {Obstacle::udp_port, 37008, "TZSP"},
    {Obstacle::udp_port, 51820, "WireGuard"},
});

std::string_view obstacle_name(Obstacle kind, std::uint16_t number) {
    for (const KnownObstacle& known : known_obstacles) {
        if (known.kind == kind && known.number == number) return known.name;
    }
    return {};
}

bool never_carries_calls(Obstacle kind, std::uint16_t number) {
    // Below this, the field is the length of an 802.3 frame, such as spanning tree's.
    constexpr std::uint16_t lowest_ether_type = 0x600;
    // ARP, wake-on-LAN, RARP, pause, LACP, EAPOL, LLDP, PTP, CFM, loop detection.
    constexpr std::array ether_types{0x806,  0x842,  0x8035, 0x8808, 0x8809,
                                     0x888e, 0x88cc, 0x88f7, 0x8902, 0x9000};
    // ICMP, IGMP, ICMPv6, none, EIGRP, OSPF, PIM, VRRP.
    constexpr std::array ip_protocols{1, 2, 58, 59, 88, 89, 103, 112};
    switch (kind) {
        case Obstacle::ether_type:
            return number < lowest_ether_type || std::ranges::count(ether_types, number) > 0;
        case Obstacle::ip_protocol: return std::ranges::count(ip_protocols, number) > 0;
        case Obstacle::udp_port: return obstacle_name(kind, number).empty();
        default: return false;
    }
}

std::string obstacle_number(Obstacle kind, std::uint16_t number) {
    switch (kind) {
        case Obstacle::link_type: return fmt::format("link type {}", number);
        case Obstacle::ether_type: return fmt::format("EtherType {:#06x}", number);
        case Obstacle::ip_protocol: return fmt::format("IP protocol {}", number);
        case Obstacle::udp_port: return fmt::format("UDP port {}", number);
        case Obstacle::too_deep: return fmt::format("more than {} nested tunnels", most_nested_tunnels);
        case Obstacle::cut_header: break;
    }
    return "headers cut off by the snap length";
}

}  // namespace

std::string describe(Unread::Kind kind, std::uint16_t number) {
    const std::string_view name = obstacle_name(kind, number);
    return name.empty() ? obstacle_number(kind, number)
                        : fmt::format("{} ({})", name, obstacle_number(kind, number));
}

void Unread::count(Kind kind, std::uint16_t number) {
    if (!never_carries_calls(kind, number)) ++counts_[{kind, number}];
}

void Unread::add_warnings(std::vector<std::string>& warnings) const {
    constexpr std::size_t most_named = 8;
    if (counts_.empty()) return;
    std::multimap<std::uint64_t, std::pair<Kind, std::uint16_t>, std::greater<>> commonest_first;
    for (const auto& [obstacle, count] : counts_) commonest_first.emplace(count, obstacle);

    std::string list;
    std::size_t named = 0;
    std::uint64_t others = 0;
    for (const auto& [count, obstacle] : commonest_first) {
        if (named == most_named) {
            others += count;
        } else {
            list += fmt::format("{}{} with {}", named++ > 0 ? ", " : "", count,
                                describe(obstacle.first, obstacle.second));
        }
    }
    if (others > 0) list += fmt::format(", {} of other kinds", others);
    warnings.push_back("packets that could not be opened, so any calls in them are not seen: " + list);
}

}  // namespace rpcscope::source::capture

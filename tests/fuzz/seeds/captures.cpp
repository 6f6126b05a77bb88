#include "fuzz/seeds/seeds.h"
#include "unit/capture_builder.h"
#include "unit/protocol/nfs4_samples.h"
#include "unit/rx_builder.h"

namespace rpcscope::fuzz {
namespace {

using namespace test;
using Capture = CaptureBuilder;

Xdr getattr3(std::uint32_t xid) {
    return rpc_call(xid, 100003, 3, 1).opaque("handle");
}

std::string whole_connection(Capture capture) {
    capture.connect();
    const std::string call =
        record(rpc_call(1, 100003, 4, 1).append(compound(1, {sequence(), putfh("handle"), getattr})));
    capture.tcp(Capture::client, call.substr(0, 50));
    capture.tcp(Capture::client, call.substr(50) + record(getattr3(2), 40));
    capture.tcp(Capture::server, record(rpc_reply(1).u32(0)));
    capture.tcp(Capture::client, "", Capture::fin | Capture::ack);
    return capture.file;
}

/// Joined late, with a hole that is filled, a retransmission, and a hole that is not.
std::string patchy_connection(Capture capture) {
    const std::string call = record(getattr3(1));
    capture.tcp(Capture::client, "junk" + call);
    capture.sequence[Capture::client] += call.size();
    capture.tcp(Capture::client, record(getattr3(3)));
    capture.sequence[Capture::client] -= 2 * call.size();
    capture.tcp(Capture::client, record(getattr3(2)));
    capture.tcp(Capture::client, record(getattr3(3)));
    capture.tcp(Capture::server, record(rpc_reply(1).u32(0)));
    capture.sequence[Capture::server] += 10;
    capture.tcp(Capture::server, record(rpc_reply(3).u32(2)));
    capture.seconds += 40;
    capture.tcp(Capture::server, "", Capture::reset);
    return capture.file;
}

std::string datagrams(Capture capture) {
    capture.udp(Capture::client, text_of(getattr3(1).bytes()), 32);
    for (const std::uint32_t xid : {1, 2, 3, 4}) capture.udp(Capture::client, text_of(getattr3(xid).bytes()));
    capture.udp(Capture::server, text_of(rpc_reply(1).u32(0).bytes()));
    return capture.file;
}

std::string afs_calls(Capture capture) {
    capture.server_port = 7000;
    capture.udp(Capture::client, text_of(rx_data({}, {132, 536870912, 1, 1})));
    capture.udp(Capture::server, text_of(rx_data({.flags = 0}, {1})));
    capture.udp(Capture::server, text_of(rx_data({.sequence = 2, .serial = 2, .flags = rx_flag::last}, {1})));
    capture.udp(Capture::client, text_of(rx_ack({.serial = 2}, RxAck::Reason::out_of_sequence, 1, 2, "01")));
    ++capture.seconds;
    capture.udp(Capture::server, text_of(rx_data({.serial = 3, .flags = 0}, {1})));
    capture.udp(Capture::client, text_of(rx_data({.call_number = 2, .serial = 3}, {130, 536870912, 1, 1})));
    capture.udp(Capture::server, text_of(rx_abort({.call_number = 2, .serial = 4, .flags = 0}, 110)));
    return capture.file;
}

/// The IP packets of a call and its reply, over TCP or in UDP fragments.
std::vector<std::string> exchange(bool over_tcp) {
    Capture capture;
    if (over_tcp) {
        capture.tcp(Capture::client, "", Capture::syn);
        capture.tcp(Capture::client, record(getattr3(1)));
        capture.tcp(Capture::server, record(rpc_reply(1).u32(0)));
    } else {
        capture.udp(Capture::client, text_of(getattr3(1).bytes()), 48);
        capture.udp(Capture::server, text_of(rpc_reply(1).u32(0).bytes()));
    }
    std::vector<std::string> packets;
    for (std::size_t at = 24; at < capture.file.size(); at += 16 + packets.back().size()) {
        const auto length = static_cast<std::uint8_t>(capture.file[at + 11]);
        packets.push_back(capture.file.substr(at + 16, length));
    }
    return packets;
}

std::uint32_t length_of(const std::string& bytes) {
    return static_cast<std::uint32_t>(bytes.size());
}

std::string block(std::uint32_t type, std::string body) {
    body.resize((body.size() + 3) / 4 * 4);
    return words({type, length_of(body) + 12}) + body + words({length_of(body) + 12});
}

std::string section_of_raw_ip() {
    return block(0x0a0d0d0a, words({0x1a2b3c4d, 0x00010000, ~0U, ~0U})) + block(1, words({101 << 16, 0}));
}

std::string enhanced_packet(const std::string& frame, std::uint32_t port = 0, std::size_t snap = SIZE_MAX) {
    const std::string seen = frame.substr(0, snap);
    return block(6, words({port, 395812, 0, length_of(seen), length_of(frame)}) + seen);
}

std::string in_ethernet(const std::string& ip) {
    return std::string(12, '\0') + "\x08" + '\0' + ip;
}

std::string in_ipv4(std::uint32_t protocol, const std::string& payload, std::uint32_t fragment = 0) {
    return words({0x45000000 | (20 + length_of(payload)), fragment, 0x40000000 | protocol << 16, 1, 2}) +
           payload;
}

std::string in_udp(std::uint32_t port, const std::string& payload) {
    return in_ipv4(17, words({0xc0000000 | port, 0}) + payload);
}

std::string in_vxlan(const std::string& ip, std::uint32_t network = 1, std::uint32_t port = 4789) {
    return in_udp(port, words({0x08000000, network << 8}) + in_ethernet(ip));
}

/// Two sections, two interfaces with options, every block of packets, and statistics.
std::string every_kind_of_block() {
    const std::vector<std::string> packets = exchange(false);
    const std::uint32_t first = length_of(packets[0]);
    return section_of_raw_ip() + block(2, words({1, 395812, 0, first, first}) + packets[0]) +
           block(3, words({length_of(packets[1])}) + packets[1]) + section_of_raw_ip() +
           block(1, words({1 << 16, 96, 0x00090001, 0x94000000, 0x000e0008, 0, 5, 0})) +
           enhanced_packet(in_ethernet(packets.back()), 1) + enhanced_packet(packets.back()) +
           block(5, words({1, 0, 0, 0x00050008, 0, 3, 0x00070008, 0, 4, 0}));
}

void add_tunnel_seeds(Seeds& seeds) {
    using Ip = const std::string&;
    const auto add = [&](bool over_tcp, auto blocks_of) {
        seeds.push_back(section_of_raw_ip());
        for (Ip packet : exchange(over_tcp)) seeds.back() += blocks_of(packet);
    };
    const auto add_gre = [&](const std::string& headers) {
        add(true, [&](Ip ip) { return enhanced_packet(in_ipv4(47, headers + in_ethernet(ip))); });
    };
    add_gre(words({0xb0006558, 0, 7, 1}));                    // With every optional field.
    add_gre(words({0x100088be, 1, 0x10000001, 0}));           // ERSPAN II.
    add_gre(words({0x100022eb, 1, 0x20000001, 0, 1, 0, 0}));  // ERSPAN III.
    add_gre(words({0x00008847, 0x00010040, 0x00020140, 0}));  // Ethernet over MPLS.
    add(true, [](Ip ip) { return enhanced_packet(ip) + enhanced_packet(in_vxlan(ip, ip.size() % 3)); });
    add(true, [](Ip ip) { return enhanced_packet(in_udp(6081, words({0x01000800, 0x100, 0}) + ip)); });
    add(true, [](Ip ip) { return enhanced_packet(in_udp(4790, words({0x0c000001, 0x100}) + ip)); });
    add(true, [](Ip ip) { return enhanced_packet(ip, 0, 66); });
    add(false, [](Ip ip) { return enhanced_packet(in_ipv4(4, in_vxlan(ip, 1, 9789))); });
    add(false, [](Ip ip) {
        return enhanced_packet(in_ipv4(4, ip.substr(0, 24), 0x2000)) +
               enhanced_packet(in_ipv4(4, ip.substr(24), 3));
    });
}

}  // namespace

Seeds capture_seeds() {
    const Capture ethernet_vlan({1, words({0, 0, 0, 0x81000005}) + "\x86\xdd", true});
    const Capture cooked_v1({113, words({1, 0, 0, 0x0800})});
    const Capture cooked_v2({276, words({0x08000000, 2, 0, 0, 0})});
    const Capture loopback({0, words({2})});
    Seeds seeds{whole_connection({}), whole_connection(ethernet_vlan), patchy_connection(cooked_v2),
                datagrams(cooked_v1), datagrams(ethernet_vlan),        afs_calls(loopback),
                every_kind_of_block()};
    add_tunnel_seeds(seeds);
    return seeds;
}

}  // namespace rpcscope::fuzz

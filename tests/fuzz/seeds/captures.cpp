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

/// A section, an interface and one enhanced packet block.
std::string one_packet_as_pcapng() {
    constexpr std::size_t pcap_headers = 24 + 16;
    Capture capture;
    capture.udp(Capture::client, text_of(getattr3(1).bytes()));
    const std::string frame = capture.file.substr(pcap_headers);
    const auto size = static_cast<std::uint32_t>(frame.size());
    return words({0x0a0d0d0a, 28, 0x1a2b3c4d, 0x00010000, ~0U, ~0U, 28}) +
           words({1, 20, 101 << 16, 65535, 20}) + words({6, 32 + size, 0, 395812, 0, size, size}) + frame +
           words({32 + size});
}

}  // namespace

Seeds capture_seeds() {
    const Capture ethernet_vlan({1, words({0, 0, 0, 0x81000005}) + "\x86\xdd", true});
    const Capture cooked_v1({113, words({1, 0, 0, 0x0800})});
    const Capture cooked_v2({276, words({0x08000000, 2, 0, 0, 0})});
    const Capture loopback({0, words({2})});
    return {whole_connection({}),  whole_connection(ethernet_vlan), patchy_connection(cooked_v2),
            datagrams(cooked_v1),  datagrams(ethernet_vlan),        afs_calls(loopback),
            one_packet_as_pcapng()};
}

}  // namespace rpcscope::fuzz

"""`rpcscope report` on packets that are wrapped in tunnels, or cut short, by hand."""

import struct

import pytest

from labs import rx
from labs.pcap import LINKS, Link, pcap
from labs.pcap_report import read
from labs.pcap_traffic import End, Tcp, Wire
from labs.pcap_tunnels import ESP, TUNNELS, gre, ip_in_ip, labels, tunnelled, udp, vxlan
from labs.rpc import record
from test_captures import (CACHE_MANAGER, CLIENT, FILESERVER, SERVER, exchange, live_machine, mixed,
                           mixed_traffic, reply, write)

__all__ = ["live_machine", "mixed"]


def by_time(*lists):
    return sorted((packet for packets in lists for packet in packets), key=lambda packet: packet.time_ns)


def assert_same(result, expected):
    assert result.calls == expected.calls
    assert not result.missed() and not result.warnings and not any(result.report["resends"].values())


@pytest.mark.parametrize("tunnel", TUNNELS)
def test_each_tunnel_gives_the_same_calls(mixed, tunnel):
    assert_same(read(pcap(tunnelled(mixed_traffic(), TUNNELS[tunnel]))), mixed)


@pytest.mark.parametrize("ipv6", [False, True], ids=["v4", "v6"])
@pytest.mark.parametrize("tunnel", ["vxlan", "gre", "ipip"])
def test_outer_fragments_may_hold_inner_ones(mixed, tunnel, ipv6):
    assert_same(read(pcap(tunnelled(mixed_traffic(), TUNNELS[tunnel], ipv6=ipv6, fragment_bytes=600))), mixed)


def test_mpls_straight_on_ethernet(mixed):
    link = Link(1, lambda packet: bytes(12) + b"\x88\x47" + labels(packet.ip))
    assert_same(read(pcap(mixed_traffic(), link)), mixed)


def test_tunnels_nest_eight_deep(mixed):
    packets = mixed_traffic()
    for tunnel in ["vxlan", "erspan-2", "geneve", "ipip"] * 2:
        packets = tunnelled(packets, TUNNELS[tunnel])
    assert_same(read(pcap(packets)), mixed)
    too_deep = read(pcap(tunnelled(packets, ip_in_ip)))
    assert f"{len(packets)} with more than 8 nested tunnels" in too_deep.warnings


@pytest.mark.parametrize("outside", [None, vxlan(2)], ids=["bare", "another network"])
@pytest.mark.parametrize("split", ["each way", "half way", "seen twice"])
def test_one_connection_may_be_seen_in_and_out_of_a_tunnel(split, outside):
    tcp = Tcp(wire := Wire(), CLIENT, SERVER)
    for xid in range(10):
        exchange(tcp, xid, 2000)
        wire.udp(CLIENT, SERVER, write(100 + xid))
        wire.udp(SERVER, CLIENT, reply(100 + xid))
    packets = wire.packets
    first, second = {"each way": [[packet for packet in packets if packet.ip[15] == host] for host in (1, 7)],
                     "half way": (packets[:24], packets[24:]), "seen twice": (packets, packets)}[split]
    together = by_time(tunnelled(first, vxlan(1)), tunnelled(second, outside) if outside else second)
    assert_same(read(pcap(together)), read(pcap(packets)))


@pytest.mark.parametrize("also_bare", [False, True], ids=["on the underlay", "on every interface"])
def test_two_tenants_may_use_the_same_addresses_and_ports(also_bare):
    views = []
    for tenant in (1, 2):
        wire = Wire(fragment_bytes=1480)
        wire.now_ns += tenant * 15_000
        tcp = Tcp(wire, CLIENT, SERVER, first_sequence=tenant * 10**9)
        for xid in range(100 * tenant, 100 * tenant + 5):
            exchange(tcp, xid, 3000)
            wire.udp(CLIENT, SERVER, write(50 + xid) + bytes([tenant]) * 2000)
            wire.udp(SERVER, CLIENT, reply(50 + xid))
        views.append(tunnelled(wire.packets, vxlan(tenant)))
        if also_bare:
            views.insert(0, [packet for packet in wire.packets if packet.ip[15] == 7 and packet.ip[9] == 6])
    result = read(pcap(by_time(*views)))
    assert sorted(result.xids()) == [base + number for base in (100, 150, 200, 250) for number in range(5)]
    assert not result.missed() and not any(result.report["resends"].values())


@pytest.mark.parametrize("port", [4754, 4789, 4790, 6081, 6635, 8472])
def test_a_client_on_a_tunnels_port_is_no_tunnel(port):
    wire, client = Wire(), End(CLIENT.address, port)
    wire.udp(client, SERVER, write(0x08006558))
    wire.udp(SERVER, client, reply(0x08006558))
    request = rx.Packet(0x88000001, 4, 1, 1, 1, rx.Type.DATA, rx.CLIENT_INITIATED | rx.LAST,
                        body=rx.fetch_status("7.1.1"))
    wire.udp(client, FILESERVER, request.encode())
    wire.udp(FILESERVER, client, request._replace(flags=rx.LAST).encode())
    assert [call["outcome"] for call in read(pcap(wire.packets)).calls] == ["answered"] * 2


def test_a_mirror_that_truncates_is_like_a_snap_length():
    exchange(Tcp(wire := Wire(), CLIENT, SERVER), 1, 5000, 5000)
    result = read(pcap(tunnelled(wire.packets, lambda ip: TUNNELS["erspan-2"](ip[:150]))))
    assert result.calls == read(pcap(wire.packets)).calls and "snap length" in result.warnings


@pytest.mark.parametrize("wrapper, name", [
    (lambda ip: (ESP, bytes(8) + ip), "IPsec ESP (IP protocol 50)"),
    (lambda ip: udp(4500, b"\xff" * 48), "IPsec ESP (UDP port 4500)"),
    (lambda ip: udp(4789, b"\xff" * 48), "VXLAN of an unknown form (UDP port 4789)"),
    (lambda ip: (253, ip), "IP protocol 253"),
    (lambda ip: gre(0, 0x1234, ip), "EtherType 0x1234"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_is_not_opened_is_counted_and_named(mixed, wrapper, name):
    packets = mixed_traffic()
    result = read(pcap(by_time(packets, tunnelled(packets[:7], wrapper))))
    assert result.calls == mixed.calls and f"not seen: 7 with {name}\n" in result.warnings


def test_address_resolution_is_no_warning(mixed):
    arp = Link(1, lambda packet: bytes(12) + struct.pack(">H", 0x0806) + bytes(46))
    assert_same(read(pcap(mixed_traffic()), pcap(mixed_traffic()[:1], arp)), mixed)


def test_a_snap_length_that_ends_inside_a_tunnels_headers_is_named():
    exchange(Tcp(wire := Wire(), CLIENT, SERVER), 1)
    result = read(pcap(tunnelled(wire.packets, vxlan()), snap=96))
    assert "5 with headers cut off by the snap length" in result.warnings and not result.missed()


@pytest.mark.parametrize("handshake", [True, False], ids=["from the start", "joined late"])
@pytest.mark.parametrize("seen, procedure, status", [
    (20, "(unknown)", "(unknown)"), (24, "WRITE", "(unknown)"), (26, "WRITE", "(unknown)"),
    (28, "WRITE", "NFS3_OK")])
def test_a_call_counts_once_its_program_is_in_the_capture(handshake, seen, procedure, status):
    tcp = Tcp(wire := Wire(), CLIENT, SERVER, handshake=handshake)
    for xid in range(3):
        exchange(tcp, xid, 3000, 3000)
    whole, cut = read(pcap(wire.packets)), read(pcap(wire.packets, LINKS["raw"], snap=44 + seen))
    for key in ("xid", "program", "start", "phases_ns", "request_bytes", "reply_bytes", "outcome"):
        assert [call[key] for call in cut.calls] == [call[key] for call in whole.calls]
    assert [(call["procedure"], call["status"]) for call in cut.calls] == [(procedure, status)] * 3
    assert ("procedure is unknown: 3" in cut.warnings) == (procedure == "(unknown)")
    assert ("an error is not counted: 3" in cut.warnings) == (status == "(unknown)")


@pytest.mark.parametrize("link", ["ethernet", "sll2"])
def test_udp_and_rx_with_a_snap_length_of_96(link):
    wire = Wire(fragment_bytes=1480)
    for base, client, server in [(1, CLIENT, SERVER), (2, End("2001:db8::7", 9), End("2001:db8::1", 2049))]:
        wire.udp(client, server, write(base, 3000 if base == 1 else 0))
        wire.udp(server, client, reply(base, 100))
    request = rx.Packet(1, 4, 1, 1, 1, rx.Type.DATA, rx.CLIENT_INITIATED | rx.LAST,
                        body=rx.fetch_status("7.1.1"))
    wire.udp(CACHE_MANAGER, FILESERVER, request.encode())
    wire.udp(FILESERVER, CACHE_MANAGER, request._replace(flags=rx.LAST, body=bytes(120)).encode())
    whole, cut = read(pcap(wire.packets)), read(pcap(wire.packets, LINKS[link], snap=96))
    for key in ("procedure", "status", "phases_ns", "reply_bytes"):
        assert [call[key] for call in cut.calls] == [call[key] for call in whole.calls]
    assert len(cut.calls) == 3


def test_a_call_that_begins_in_a_missing_part_is_counted_as_missed():
    tcp = Tcp(wire := Wire(), CLIENT, SERVER)
    tcp.send(CLIENT, record(write(1)) + record(write(2)))
    tcp.send(SERVER, record(reply(1, 100)))
    tcp.send(SERVER, record(reply(2, 100)))
    exchange(tcp, 3)
    result = read(pcap(wire.packets, snap=84))
    assert result.xids() == [1, 3] and result.missed()["unmatched_replies"] == 1

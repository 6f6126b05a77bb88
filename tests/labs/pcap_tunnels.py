"""Wraps IP packets as tunnels and mirror ports do. Each wrapper takes a packet's bytes."""

import struct
from collections.abc import Callable, Sequence

from .pcap import LINKS, Packet
from .pcap_traffic import UDP, End, Wire

IPIP, IPV6_IN_IP, GRE, ESP, MPLS_IN_IP = 4, 41, 47, 50, 137
_ETHERNET, _MPLS = 0x6558, 0x8847

# It gives the outer packet's protocol and payload.
Wrapper = Callable[[bytes], tuple[int, bytes]]


def ethernet(ip: bytes) -> bytes:
    return bytes.fromhex("020000000001 020000000002") + LINKS["ethernet"].frame(Packet(0, ip))[12:]


def _ether_type(ip: bytes) -> int:
    return int.from_bytes(ethernet(ip)[12:14], "big")


def udp(port: int, payload: bytes) -> tuple[int, bytes]:
    return UDP, struct.pack(">3H2x", 50000, port, 8 + len(payload)) + payload


def vxlan(network: int = 1, port: int = 4789) -> Wrapper:
    return lambda ip: udp(port, struct.pack(">II", 0x08000000, network << 8) + ethernet(ip))


def gre(flags: int, protocol: int, rest: bytes) -> tuple[int, bytes]:
    return GRE, struct.pack(">HH", flags, protocol) + rest


def labels(payload: bytes) -> bytes:
    return struct.pack(">II", 100 << 12 | 64, 200 << 12 | 0x100 | 64) + payload


def ip_in_ip(ip: bytes) -> tuple[int, bytes]:
    return IPIP if ip[0] >> 4 == 4 else IPV6_IN_IP, ip


def _erspan_3(last_word: int, payload: bytes) -> tuple[int, bytes]:
    return gre(0x1000, 0x22eb, struct.pack(">4I", 1, 0x20000005, 0, last_word) + payload)


TUNNELS: dict[str, Wrapper] = {
    "vxlan": vxlan(),
    "vxlan-linux": vxlan(port=8472),
    "vxlan-other-port": vxlan(port=9789),
    "vxlan-gpe": lambda ip: udp(4790, struct.pack(">II", 0x0c000001 + (ip[0] >> 4 == 6), 256) + ip),
    "geneve": lambda ip: udp(6081, struct.pack(">HHI", 0, _ETHERNET, 256) + ethernet(ip)),
    "geneve-options": lambda ip: udp(
        6081, struct.pack(">HH3I", 0x200, _ether_type(ip), 256, 0x1028001, 7) + ip),
    "gre": lambda ip: gre(0, _ether_type(ip), ip),
    "gre-ethernet": lambda ip: gre(0xb000, _ETHERNET, struct.pack(">3I", 0, 7, 1) + ethernet(ip)),
    "gre-in-udp": lambda ip: udp(4754, gre(0, _ether_type(ip), ip)[1]),
    "erspan-1": lambda ip: gre(0, 0x88be, ethernet(ip)),
    "erspan-2": lambda ip: gre(0x1000, 0x88be, struct.pack(">3I", 1, 0x10000005, 0) + ethernet(ip)),
    "erspan-3": lambda ip: _erspan_3(0, ethernet(ip)),
    "erspan-3-platform": lambda ip: _erspan_3(1, b"\x0c" + bytes(7) + ethernet(ip)),
    "erspan-3-ip": lambda ip: _erspan_3(2 << 10, ip),
    "ipip": ip_in_ip,
    "mpls-in-gre": lambda ip: gre(0, _MPLS, labels(ip)),
    "mpls-in-udp": lambda ip: udp(6635, labels(ip)),
    "mpls-in-ip": lambda ip: (MPLS_IN_IP, labels(ip)),
    "mpls-ethernet": lambda ip: gre(0, _MPLS, labels(bytes(4) + ethernet(ip))),
    "mpls-bare-ethernet": lambda ip: gre(0, _MPLS, labels(ethernet(ip))),
}


def tunnelled(packets: Sequence[Packet], wrapper: Wrapper, *, ipv6: bool = False,
              fragment_bytes: int = 65000) -> list[Packet]:
    """Each outer packet, and each fragment of one, has the time of the packet inside it."""
    wire = Wire(fragment_bytes=fragment_bytes)
    ends = [End(f"2001:db8:1::{host}" if ipv6 else f"198.51.100.{host}", 0) for host in (1, 2)]
    return [packet._replace(ip=outer.ip)
            for packet in packets for outer in wire.ip(ends[0], ends[1], *wrapper(packet.ip))]

"""Capture files by hand: IP packets in each link type and container that rpcscope reads."""

import bz2
import gzip
import struct
import subprocess
from collections.abc import Callable, Sequence
from typing import NamedTuple

_SNAP_LENGTH = 262144


class Packet(NamedTuple):
    time_ns: int
    ip: bytes
    interface: int = 2
    outgoing: bool = False


class Link(NamedTuple):
    number: int
    frame: Callable[[Packet], bytes]


def _is_ipv4(packet: Packet) -> bool:
    return packet.ip[0] >> 4 == 4


def _ether_type(packet: Packet) -> bytes:
    return b"\x08\x00" if _is_ipv4(packet) else b"\x86\xdd"


def _ethernet(*tags: int) -> Link:
    tag_bytes = b"".join(struct.pack(">HH", tag, 7) for tag in tags)
    return Link(1, lambda packet: (bytes(12) + tag_bytes + _ether_type(packet) + packet.ip).ljust(60, b"\0"))


def _cooked_v1(packet: Packet) -> bytes:
    return struct.pack(">HHH8x", 4 * packet.outgoing, 1, 6) + _ether_type(packet) + packet.ip


def _cooked_v2(packet: Packet) -> bytes:
    header = struct.pack(">2xIHBB8x", packet.interface, 1, 4 * packet.outgoing, 6)
    return _ether_type(packet) + header + packet.ip


def _loopback(number: int, order: str, ipv6_family: int) -> Link:
    def frame(packet: Packet) -> bytes:
        return struct.pack(order + "I", 2 if _is_ipv4(packet) else ipv6_family) + packet.ip

    return Link(number, frame)


LINKS = {
    "ethernet": _ethernet(),
    "vlan": _ethernet(0x8100),
    "qinq": _ethernet(0x88a8, 0x8100),
    "sll": Link(113, _cooked_v1),
    "sll2": Link(276, _cooked_v2),
    "raw": Link(101, lambda packet: packet.ip),
    "null": _loopback(0, "<", 30),
    "loop": _loopback(108, ">", 24),
}


def pcap(packets: Sequence[Packet], link: Link = LINKS["ethernet"], *, nanoseconds: bool = False,
         order: str = "<", snap: int = _SNAP_LENGTH) -> bytes:
    magic = 0xa1b23c4d if nanoseconds else 0xa1b2c3d4
    parts = [struct.pack(order + "IHH8xII", magic, 2, 4, snap, link.number)]
    for packet in packets:
        frame = link.frame(packet)
        seconds, rest = divmod(packet.time_ns, 10**9)
        fraction = rest if nanoseconds else rest // 1000
        parts += [struct.pack(order + "4I", seconds, fraction, len(frame[:snap]), len(frame)), frame[:snap]]
    return b"".join(parts)


def _block(kind: int, body: bytes) -> bytes:
    padded = body + bytes(-len(body) % 4)
    length = struct.pack("<I", len(padded) + 12)
    return struct.pack("<I", kind) + length + padded + length


def pcapng(packets: Sequence[Packet], link: Link = LINKS["ethernet"]) -> bytes:
    nanosecond_option = struct.pack("<HHB3x4x", 9, 1, 9)
    parts = [_block(0x0a0d0d0a, struct.pack("<IHHq", 0x1a2b3c4d, 1, 0, -1)),
             _block(1, struct.pack("<H2xI", link.number, _SNAP_LENGTH) + nanosecond_option)]
    for packet in packets:
        frame = link.frame(packet)
        header = struct.pack("<5I", 0, *divmod(packet.time_ns, 2**32), len(frame), len(frame))
        parts.append(_block(6, header + frame))
    return b"".join(parts)


CONTAINERS: dict[str, Callable[[Sequence[Packet], Link], bytes]] = {
    "pcap": pcap,
    "pcap-nanoseconds": lambda packets, link: pcap(packets, link, nanoseconds=True),
    "pcap-big-endian": lambda packets, link: pcap(packets, link, order=">"),
    "pcapng": pcapng,
}


def piped_through(*command: str) -> Callable[[bytes], bytes]:
    return lambda data: subprocess.run(command, input=data, capture_output=True, check=True).stdout


COMPRESSIONS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "zstd": piped_through("zstd", "-c"),
    "xz": piped_through("xz", "-c"),
    "lz4": piped_through("lz4", "-c"),
}

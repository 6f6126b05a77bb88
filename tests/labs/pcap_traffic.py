"""IP, UDP and TCP by hand, on a clock that the test moves. Checksums are 0, as they are with offloading."""

import ipaddress
import itertools
import struct
from typing import NamedTuple

from .pcap import Packet

ICMP, TCP, UDP = 1, 6, 17
FIN, SYN, RESET, ACK = 1, 2, 4, 16
STEP_NS = 10_000
START_NS = 1_700_000_000 * 10**9
_HOP_BY_HOP, _FRAGMENT, _DESTINATION_OPTIONS = 0, 44, 60


class End(NamedTuple):
    address: str
    port: int

    def __str__(self) -> str:
        return f"[{self.address}]:{self.port}" if ":" in self.address else f"{self.address}:{self.port}"


class Wire:
    """The packets sent so far, STEP_NS apart. Each method that sends returns its own."""

    def __init__(self, *, fragment_bytes: int = 65000, extension_headers: bool = False) -> None:
        self.packets: list[Packet] = []
        self.now_ns = START_NS
        self._fragment_bytes = fragment_bytes
        self._extension_headers = extension_headers
        self._ids = itertools.count(1)

    def wait(self, seconds: float) -> None:
        self.now_ns += round(seconds * 10**9)

    def lose(self, *packets: Packet) -> None:
        for packet in packets:
            self.packets.remove(packet)

    def swap(self, first: Packet, second: Packet) -> None:
        """Each arrives at the other's time."""
        self.packets[self.packets.index(first)] = first._replace(ip=second.ip)
        self.packets[self.packets.index(second)] = second._replace(ip=first.ip)

    def ip(self, source: End, destination: End, protocol: int, payload: bytes,
           zero_length: bool = False) -> list[Packet]:
        addresses = b"".join(ipaddress.ip_address(end.address).packed for end in (source, destination))
        build = self._ipv6 if ":" in source.address else self._ipv4
        size = len(payload) if zero_length else self._fragment_bytes
        identity = next(self._ids) % 2**16
        sent = []
        for offset in range(0, len(payload), size):
            more = offset + size < len(payload)
            data = build(addresses, protocol, payload[offset:offset + size], (identity, offset, more),
                         zero_length)
            sent.append(Packet(self.now_ns, data))
            self.now_ns += STEP_NS
        self.packets += sent
        return sent

    def udp(self, source: End, destination: End, data: bytes) -> list[Packet]:
        header = struct.pack(">3H2x", source.port, destination.port, 8 + len(data))
        return self.ip(source, destination, UDP, header + data)

    @staticmethod
    def _ipv4(addresses: bytes, protocol: int, data: bytes, fragment: tuple[int, int, bool],
              zero_length: bool) -> bytes:
        identity, offset, more = fragment
        length = 0 if zero_length else 20 + len(data)
        header = struct.pack(">Bx3HBB2x", 0x45, length, identity, more << 13 | offset // 8, 64, protocol)
        return header + addresses + data

    def _ipv6(self, addresses: bytes, protocol: int, data: bytes, fragment: tuple[int, int, bool],
              zero_length: bool) -> bytes:
        identity, offset, more = fragment
        if offset or more:
            data, protocol = struct.pack(">BxHI", protocol, offset | more, identity) + data, _FRAGMENT
        if self._extension_headers:
            data = struct.pack(">BB6xBB14x", _DESTINATION_OPTIONS, 0, protocol, 1) + data
            protocol = _HOP_BY_HOP
        return struct.pack(">B3xHBB", 0x60, 0 if zero_length else len(data), protocol, 64) + addresses + data


class Tcp:
    """A connection. Its sequence numbers wrap early on, unless a first one is given."""

    def __init__(self, wire: Wire, client: End, server: End, *, handshake: bool = True,
                 first_sequence: int = 2**32 - 300) -> None:
        self.client, self.server = client, server
        self._wire = wire
        self.window = {client: 65535, server: 65535}
        self.next = {client: first_sequence, server: first_sequence // 2}
        if handshake:
            self.signal(client, SYN)
            self.signal(server, SYN | ACK)
            self.signal(client, ACK)

    def segment(self, sender: End, sequence: int, data: bytes, flags: int = ACK,
                zero_length: bool = False) -> list[Packet]:
        receiver = self.server if sender == self.client else self.client
        header = struct.pack(">HHIIBBH4x", sender.port, receiver.port, sequence % 2**32,
                             self.next[receiver] % 2**32, 5 << 4, flags, self.window[sender])
        return self._wire.ip(sender, receiver, TCP, header + data, zero_length)

    def signal(self, sender: End, flags: int) -> None:
        self.segment(sender, self.next[sender], b"", flags)
        self.next[sender] += bool(flags & (SYN | FIN))

    def send(self, sender: End, data: bytes, size: int = 1400, zero_length: bool = False) -> list[Packet]:
        sent = []
        for start in range(0, len(data), size):
            sent += self.segment(sender, self.next[sender] + start, data[start:start + size], ACK,
                                 zero_length)
        self.next[sender] += len(data)
        return sent

    def close(self) -> None:
        self.signal(self.client, FIN | ACK)
        self.signal(self.server, FIN | ACK)
        self.signal(self.client, ACK)

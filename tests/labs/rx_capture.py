"""What a capture shows of a cell's calls, worked out without rpcscope's decoder."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import afs, rx
from .process import PATIENCE, LabError, run

_PCAP_MAGIC = 0xA1B2C3D4
_PCAP_HEADER_BYTES = 24
_RECORD = struct.Struct("=4I")
_ETHERNET_BYTES = 14
_UDP = 17
_TSHARK_SPELLINGS = {"is-member-of": "is-a-member-of"}


class Captured(NamedTuple):
    """An Rx datagram to or from one of the cell's daemons. `parts` is above 1 for a jumbogram."""

    time_ns: int
    source_port: int
    parts: int
    packet: rx.Packet


def _frames(capture: Path) -> Iterator[tuple[int, bytes]]:
    data = capture.read_bytes()
    if struct.unpack_from("=I", data)[0] != _PCAP_MAGIC:
        raise LabError(f"{capture} is not a pcap file with this machine's byte order and microseconds")
    offset = _PCAP_HEADER_BYTES
    while offset < len(data):
        seconds, microseconds, length, _ = _RECORD.unpack_from(data, offset)
        offset += _RECORD.size + length
        yield seconds * 10**9 + microseconds * 1000, data[offset - length:offset]


def read_packets(capture: Path) -> Iterator[Captured]:
    """A fragmented datagram is represented by its first fragment."""
    for time_ns, frame in _frames(capture):
        ip = frame[_ETHERNET_BYTES:]
        if ip[0] >> 4 != 4 or ip[9] != _UDP or int.from_bytes(ip[6:8], "big") & 0x1FFF:
            continue
        udp = ip[4 * (ip[0] & 15):]
        source, destination, length = struct.unpack_from(">3H", udp)
        body_bytes = length - 8 - rx.HEADER.size
        if {source, destination} & afs.PORTS and body_bytes >= 0:
            packet = rx.Packet.parse(udp[8:])
            jumbo = packet.type == rx.Type.DATA and packet.flags & rx.JUMBO
            parts = -(-body_bytes // rx.JUMBO_PART_BYTES) if jumbo else 1
            yield Captured(time_ns, source, parts, packet)


def calls_from_clients(capture: Path) -> set[rx.Identity]:
    """Every call to a daemon, except those that the daemons made to each other."""
    return {packet.identity() for _, source_port, _, packet in read_packets(capture)
            if source_port not in afs.PORTS and packet.type == rx.Type.DATA
            and packet.flags & rx.CLIENT_INITIATED}


def procedures_by_tshark(capture: Path) -> dict[tuple[int, int], str]:
    """Each request's procedure by its cid and call number, in lower case and without dashes."""
    rows = run("tshark", "-n", "-r", capture, "-Y", "afs && !icmp", "-T", "fields",
               "-e", "rx.cid", "-e", "rx.callnumber", "-e", "_ws.col.Info", timeout=2 * PATIENCE)
    requests = re.findall(r"^(\d+)\t(\d+)\t.*Request: (\S+)", rows, re.MULTILINE)
    return {(int(cid), int(call)): _TSHARK_SPELLINGS.get(name, name).replace("-", "")
            for cid, call, name in requests}


class Resend(NamedTuple):
    """A DATA packet that the fileserver sent again, after sending no DATA of that call for `gap_ns`.

    It is `necessary` unless the client's ACKs show otherwise. That is certain only if one `echoed` it.
    """

    gap_ns: int
    necessary: bool
    echoed: bool


def _holds(ack: bytes, seq: int) -> bool:
    first, acks = int.from_bytes(ack[4:8], "big"), ack[18:18 + ack[17]]
    return seq < first or (seq - first < len(acks) and acks[seq - first] == 1)


def resends(capture: Path, call: rx.Identity) -> list[Resend]:
    """The resends in one call's reply. None of the client's ACKs may have been lost.

    The capture has each packet before the firewall does, so only the ACKs tell which ones arrived.
    """
    packets = [captured for captured in read_packets(capture) if captured.packet.identity() == call]
    acks = [packet for *_, packet in packets
            if packet.flags & rx.CLIENT_INITIATED and packet.type == rx.Type.ACK]
    echoed = {ack.echoed_serial() for ack in acks}
    duplicates = {ack.echoed_serial() for ack in acks if ack.is_ack(rx.Reason.DUPLICATE)}
    found, highest, previous_ns, last_ack = [], 0, 0, bytes(18)
    for time_ns, source_port, parts, packet in packets:
        from_fileserver = source_port == afs.FILESERVER_PORT
        if not from_fileserver and packet.type == rx.Type.ACK:
            last_ack = packet.body
        elif from_fileserver and packet.type == rx.Type.DATA:
            for part in range(parts):
                if (seq := packet.seq + part) <= highest:
                    needless = packet.serial + part in duplicates or _holds(last_ack, seq)
                    found.append(Resend(time_ns - previous_ns, not needless, packet.serial + part in echoed))
                highest, previous_ns = max(highest, seq), time_ns
    return found

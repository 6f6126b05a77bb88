"""Patterns of loss for firewall.dropping(). Unlike chance, they lose as much in every run."""

from . import afs, rx


def _field(offset: int, size: int) -> str:
    """Bytes of the Rx packet, which follows the 8 bytes of UDP's header."""
    return f"@th,{(8 + offset) * 8},{size * 8}"


_SEQ, _TYPE, _FLAGS = _field(12, 4), _field(20, 1), _field(21, 1)
# Of an ACK: the last packet that arrived, and how many the application has yet to read.
_PREVIOUS, _UNREAD = _field(rx.HEADER.size + 8, 4), _field(rx.HEADER.size + 17, 1)
# A jumbogram has at most 6 packets. The rest is room for the reply's own fields.
_PACKETS_OF_SLACK = 10

FILESERVER_DATA = f"udp sport {afs.FILESERVER_PORT} {_TYPE} {rx.Type.DATA:d}"
# A lost first packet stalls for seconds, because a new peer's round trip is not yet known.
LATER_FILESERVER_DATA = f"{FILESERVER_DATA} {_SEQ} > 1"
LATER_CLIENT_DATA = f"udp dport {afs.FILESERVER_PORT} {_TYPE} {rx.Type.DATA:d} {_SEQ} > 1"
# No later packet can reveal this one's loss, so only the retransmit timer repairs it.
END_OF_REPLY = f"{LATER_FILESERVER_DATA} {_FLAGS} & {rx.LAST} != 0"


def replies_from(seq: int) -> str:
    return f"{FILESERVER_DATA} {_SEQ} >= {seq}"


def _seq_shortly_before(offset: int) -> int:
    return offset // rx.JUMBO_PART_BYTES - _PACKETS_OF_SLACK


def last_jumbograms(reply_bytes: int) -> str:
    """END_OF_REPLY cannot see the last packet inside a jumbogram. It is resent on its own."""
    return f"{replies_from(_seq_shortly_before(reply_bytes))} {_FLAGS} & {rx.JUMBO} != 0"


def acks_of_unread_packets(offset: int) -> str:
    """From about this byte of a reply on. So a client that stops there always leaves packets to resend."""
    return (f"udp dport {afs.FILESERVER_PORT} {_TYPE} {rx.Type.ACK:d} "
            f"{_PREVIOUS} >= {_seq_shortly_before(offset)} {_UNREAD} > 0")


def one_in(period: int, match: str = LATER_FILESERVER_DATA) -> str:
    """The last of every `period` packets that match."""
    return f"{match} numgen inc mod {period} == {period - 1}"


def first(count: int, match: str) -> str:
    """The first packets that match."""
    return f"{match} numgen inc mod 1000000000 < {count}"

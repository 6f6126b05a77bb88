"""Patterns of loss for firewall.dropping(). Unlike chance, they lose as much in every run."""

from . import afs, rx


def _field(offset: int, size: int) -> str:
    """Bytes of the Rx header, which follows the 8 bytes of UDP's."""
    return f"@th,{(8 + offset) * 8},{size * 8}"


_SEQ, _TYPE, _FLAGS = _field(12, 4), _field(20, 1), _field(21, 1)

FILESERVER_DATA = f"udp sport {afs.FILESERVER_PORT} {_TYPE} {rx.Type.DATA:d}"
# A lost first packet stalls for seconds, because a new peer's round trip is not yet known.
LATER_FILESERVER_DATA = f"{FILESERVER_DATA} {_SEQ} > 1"
LATER_CLIENT_DATA = f"udp dport {afs.FILESERVER_PORT} {_TYPE} {rx.Type.DATA:d} {_SEQ} > 1"
# No later packet can reveal this one's loss, so only the retransmit timer repairs it.
END_OF_REPLY = f"{LATER_FILESERVER_DATA} {_FLAGS} & {rx.LAST} != 0"


def replies_from(seq: int) -> str:
    return f"{FILESERVER_DATA} {_SEQ} >= {seq}"


def one_in(period: int, match: str = LATER_FILESERVER_DATA) -> str:
    """The last of every `period` packets that match."""
    return f"{match} numgen inc mod {period} == {period - 1}"


def first(count: int, match: str) -> str:
    """The first packets that match."""
    return f"{match} numgen inc mod 1000000000 < {count}"

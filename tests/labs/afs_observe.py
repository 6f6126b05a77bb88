"""What the lab's fileserver says of itself through rxdebug, and what the kernel says of its socket."""

import re
from contextlib import AbstractContextManager

from . import afs, scheduling
from .process import LabError, wait_until

_COUNTERS = {
    "calls": r"calls: (\d+)",
    "waiting": r"(\d+) calls waiting for a thread",
    "waited": r"(\d+) calls have waited for a thread",
    "data_sent": r"data (\d+) \(not resends\)",
    "resends": r"\(not resends\), resends (\d+)",
    "busy_sent": r"packets sent: .* busy (\d+)",
}


def counters(cell: afs.Cell, port: int = afs.FILESERVER_PORT) -> dict[str, int]:
    text = cell.run("rxdebug", afs.SERVER, port, "-rxstats", "-noconns")
    values = {}
    for name, pattern in _COUNTERS.items():
        if not (match := re.search(pattern, text)):
            raise LabError(f"rxdebug did not print the counter {name}:\n{text}")
        values[name] = int(match[1])
    return values


def quiet_counters(cell: afs.Cell) -> dict[str, int]:
    """The fileserver's counters, once no call is running or has a packet that it could still resend."""
    def quiet() -> bool:
        calls = cell.run("rxdebug", afs.SERVER, afs.FILESERVER_PORT, "-allconnections")
        return not re.search(r"state (precall|active)|has_output_packets", calls)

    wait_until(quiet, "the fileserver to go quiet")
    return counters(cell)


def stopped(cell: afs.Cell) -> AbstractContextManager[None]:
    """Keeps the fileserver from running, so that datagrams pile up in its socket."""
    return scheduling.stopped(cell.pid)


def socket_drops() -> int:
    return int(afs.udp_socket(afs.FILESERVER_PORT)[-1])


def unread_bytes() -> int:
    return int(afs.udp_socket(afs.FILESERVER_PORT)[4].partition(":")[2], 16)


def is_calling(cell: afs.Cell, address: str) -> bool:
    """Whether the fileserver has a call of its own to this address under way."""
    return "state active" in cell.run("rxdebug", afs.SERVER, afs.FILESERVER_PORT, "-onlyclient",
                                      "-onlyhost", address)


def wait_for_running_calls(cell: afs.Cell, count: int) -> None:
    """Waits until the fileserver's threads have taken up this many of its clients' calls."""
    def running() -> int:
        return cell.run("rxdebug", afs.SERVER, afs.FILESERVER_PORT, "-onlyserver").count("state active")

    wait_until(lambda: running() >= count, f"{count} running calls")

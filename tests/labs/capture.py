"""An independent account of the traffic: captured by tcpdump, decoded by tshark."""

import os
import re
import signal
import socket
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from .isolation import require_isolation
from .process import PATIENCE, LabError, background, run, wait_until

_ACCEPT_STATUSES = ("SUCCESS", "PROG_UNAVAIL", "PROG_MISMATCH", "PROC_UNAVAIL", "GARBAGE_ARGS", "SYSTEM_ERR")
_MOUNT_STATUSES = {0: "MNT3_OK", 2: "MNT3ERR_NOENT", 13: "MNT3ERR_ACCES"}


class Capture:
    """Writes the packets of a `with` block to a file, and fails if any was dropped.

    `neighbour` is an address in the lab that is reached through the interface.
    """

    def __init__(self, path: Path, interface: str = "lo", *, snap_length: int = 0,
                 neighbour: str = "127.0.0.1") -> None:
        self.path = path
        self._options = ("-i", interface, "-s", snap_length)
        self._neighbour = neighbour

    def __enter__(self) -> "Capture":
        require_isolation()
        with ExitStack() as self._cleanup:
            self._tcpdump = self._cleanup.enter_context(background(
                "tcpdump", *self._options, "-n", "-U", "-B", 65536, "-Z", "root", "-w", self.path,
                stderr=subprocess.PIPE, text=True))
            assert self._tcpdump.stderr
            if "data link type" in (greeting := self._tcpdump.stderr.readline()):
                greeting = self._tcpdump.stderr.readline()
            if "listening on" not in greeting:
                raise LabError(f"tcpdump did not start: {greeting}")
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        with self._cleanup:
            if exception_type is None:
                _flush(self.path, self._neighbour)
                self._tcpdump.send_signal(signal.SIGTERM)
                statistics = self._tcpdump.communicate(timeout=PATIENCE)[1]
                if not re.search(r"^0 packets dropped by kernel", statistics, re.MULTILINE):
                    raise LabError(f"the capture is incomplete: {statistics}")


def _flush(path: Path, neighbour: str, copies: int = 1) -> None:
    """A capture discards what it has not read when it stops, so wait for a last packet in the file."""
    marker = os.urandom(16)
    with socket.socket(type=socket.SOCK_DGRAM) as own:
        own.bind(("", 0))
        own.sendto(marker, (neighbour, own.getsockname()[1]))
    wait_until(lambda: path.read_bytes().count(marker) >= copies, "the capture's last packet to be written")


@contextmanager
def dumpcap_twice(path: Path) -> Iterator[None]:
    """Captures each loopback packet of a `with` block on two interfaces, of different link types."""
    require_isolation()
    with background("dumpcap", "-q", "-B", 16, "-i", "lo", "-i", "any", "-w", path,
                    stderr=subprocess.DEVNULL) as dumpcap:
        wait_until(lambda: path.exists() and path.stat().st_size > 0, "dumpcap to start")
        yield
        _flush(path, "127.0.0.1", copies=2)
        dumpcap.terminate()
        dumpcap.wait(PATIENCE)


class WireCall(NamedTuple):
    """An ONC RPC call, and the status of its reply if it had one."""

    transport: str
    client_port: int
    xid: int
    program: int
    version: int
    procedure: int
    procedure_name: str
    status: str | None


def _label(field: ElementTree.Element) -> str:
    """GETATTR, from a field shown as "Procedure: GETATTR (1)"."""
    return field.attrib["showname"].split(": ", 1)[1].split(" (")[0]


def _status(reply: dict[str, ElementTree.Element]) -> str:
    """By its name in the RFCs, which tshark uses only for NFS. A COMPOUND's own status comes first."""
    for name in ("nfs.status3", "nfs.nfsstat4"):
        if name in reply:
            return _label(reply[name])
    if "mount.status" in reply:
        return _MOUNT_STATUSES[int(reply["mount.status"].attrib["show"])]
    return _ACCEPT_STATUSES[int(reply["rpc.state_accept"].attrib["show"])]


def _messages(capture: Path, ports: Iterable[int]) -> Iterator[dict[str, ElementTree.Element]]:
    """The fields of each RPC message, with those of its packet. A segment can hold many messages."""
    decode_as = [f"-d{transport}.port=={port},rpc" for port in ports for transport in ("tcp", "udp")]
    pdml = run("tshark", "-n", "-r", capture, *decode_as, "-o", "tcp.reassemble_out_of_order:TRUE",
               "-Y", "rpc && !icmp && !icmpv6", "-T", "pdml", timeout=2 * PATIENCE)
    for packet in ElementTree.fromstring(pdml):
        layers: list[dict[str, ElementTree.Element]] = [{}]
        for protocol in packet:
            if protocol.get("name") == "rpc":
                layers.append(dict(layers[0]))
            for field in protocol.iter("field"):
                layers[-1].setdefault(field.attrib["name"], field)
        yield from (message for message in layers if "rpc.xid" in message)


def wire_calls(capture: Path, ports: Iterable[int]) -> list[WireCall]:
    """The calls to these ports, according to tshark."""
    calls: dict[tuple[str, int, int], WireCall] = {}
    for message in _messages(capture, ports):
        def number(name: str) -> int:
            return int(message[name].attrib["show"], 0)

        transport = "tcp" if "tcp.srcport" in message else "udp"
        is_call = number("rpc.msgtyp") == 0
        key = (transport, number(f"{transport}.{'src' if is_call else 'dst'}port"), number("rpc.xid"))
        if is_call:
            calls[key] = WireCall(*key, number("rpc.program"), number("rpc.programversion"),
                                  number("rpc.procedure"), _label(message["rpc.procedure"]), None)
        else:
            calls[key] = calls[key]._replace(status=_status(message))
    return list(calls.values())

"""Reads an HTML report that a Browser has open, and makes one with known contents."""

import re
import subprocess
import zlib
from datetime import datetime
from pathlib import Path

from . import nfs, nfs4
from .browser import Browser
from .pcap import pcap
from .pcap_traffic import End, Tcp, Wire
from .rpc import record, reply_message, u32, xid_of

CLIENT, SERVER = End("192.0.2.7", 914), End("192.0.2.1", 2049)
RETRANSMISSIONS = 3
OPERATIONS = 40
_STALE, _NO_ENTRY = 70, 2
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}


def write_capture(path: Path, *, is_earlier_run: bool = False, snap: int = 65535) -> Path:
    """Stale handles that are quick and soon over, thousands of NULLs, and a few slow calls.

    The earlier run is shorter, and has no READs.
    """
    wire = Wire()
    tcp = Tcp(wire, CLIENT, SERVER)
    handle = bytes(range(16))

    def exchange(call: bytes, seconds: float = 0, status: int = 0, copies: int = 0) -> None:
        sequence = tcp.next[CLIENT]
        tcp.send(CLIENT, record(call))
        for _ in range(copies):
            wire.wait(0.2)
            tcp.segment(CLIENT, sequence, record(call))
        wire.wait(seconds)
        tcp.send(SERVER, record(reply_message(xid_of(call), u32(status))))

    for number in range(12):
        exchange(nfs.getattr_(handle), number * 1e-6, _STALE)
    exchange(nfs.lookup(handle, "absent"), status=_NO_ENTRY)
    for number in range(80 if is_earlier_run else 9000):
        exchange(nfs.null(), 1e-5 * 1.07**(number * 7 % 80))
    for number in range(0 if is_earlier_run else 25):
        exchange(nfs.read(handle, 1), 0.1 + number / 1000)
    exchange(nfs.write(handle, bytes(400)), copies=RETRANSMISSIONS)
    exchange(nfs4.compound(0, *[nfs4.putrootfh()] * OPERATIONS), 1)
    path.write_bytes(pcap(wire.packets, snap=snap))
    return path


def seconds_in(text: str) -> float:
    """Of the first duration there."""
    number, unit = re.findall(r"([\d.]+)([num]?s)\b", text)[0]
    return float(number) * _SECONDS[unit]


def nanoseconds_of(timestamp: str) -> int:
    """Since the epoch. `datetime` would drop the last three digits."""
    seconds, fraction = timestamp.rstrip("Z").split(".")
    return int(datetime.fromisoformat(seconds + "+00:00").timestamp()) * 10**9 + int(fraction)


def headline(browser: Browser) -> dict[str, str]:
    return dict(browser.each(".figures div", "[node.lastChild.textContent, node.firstChild.textContent]"))


def table(browser: Browser, section: str) -> list[dict[str, str]]:
    """Each row's text as it is shown, by heading."""
    headings = browser.texts(f"#{section} th")
    rows = browser.each(f"#{section} tbody tr", "Array.from(node.cells, (cell) => cell.innerText)")
    return [dict(zip(headings, row)) for row in rows]


def contrast(one: str, other: str) -> float:
    """WCAG's ratio, of two colours as in "rgb(15, 19, 24)"."""
    def luminance(colour: str) -> float:
        parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
        linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055)**2.4 for part in parts]
        return float(0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2])

    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


def fills_in(pdf: bytes, colour: str) -> int:
    """How often the PDF's pages choose this colour to fill with."""
    wanted = [int(part) for part in re.findall(r"\d+", colour)]
    streams = re.findall(rb"/FlateDecode\s*/Length \d+>> stream\n(.*?)\nendstream", pdf, re.DOTALL)
    fills = re.findall(rb"([\d.]+) ([\d.]+) ([\d.]+) rg", b"".join(map(zlib.decompress, streams)))
    return sum([round(255 * float(part)) for part in fill] == wanted for fill in fills)


def printed_pages(pdf: bytes) -> list[str]:
    """The text of each, with a table's row on one line."""
    return subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=pdf).decode().split("\f")

"""Runs `rpcscope report` on captures, and checks what must hold for every one."""

import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from .outputs import Json, check_outputs
from .paths import RPCSCOPE
from .process import PATIENCE

_WIRE_PHASES = {"receive", "send", "retransmit", "unattributed"}
_NFS_CALL = re.compile(rb"\x80...(....)\0{7}\x02\0\x01\x86\xa3", re.DOTALL)
_REPLY = re.compile(rb"\x80...(....)\0{3}\x01\0{12}", re.DOTALL)


class Result(NamedTuple):
    report: Json
    calls: list[Json]
    warnings: str

    def xids(self, outcome: str = "answered") -> list[int]:
        return [call["xid"] for call in self.calls if call["outcome"] == outcome]

    def missed(self) -> dict[str, int]:
        return {key: count for key, count in self.report["quality"].items() if count and type(count) is int}


def run(*arguments: str | Path, stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    return subprocess.run([RPCSCOPE, "report", *arguments], input=stdin, capture_output=True,
                          timeout=4 * PATIENCE)


def read_files(*inputs: str | Path, stdin: bytes = b"") -> Result:
    with tempfile.TemporaryDirectory() as folder:
        lines = Path(folder, "calls")
        done = run(*inputs, "--json", "-", "--calls", lines, stdin=stdin)
        assert done.returncode == 0, done.stderr.decode()
        calls = [json.loads(line) for line in lines.read_text().splitlines()]
    report = json.loads(done.stdout)
    check_outputs(report, calls)
    for call in calls:
        assert call["role"] == "wire" and call["phases_ns"].keys() <= _WIRE_PHASES, call
    return Result(report, calls, done.stderr.decode())


def read(*contents: bytes) -> Result:
    """Each is saved under a name that says nothing of its format."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"input{index}.txt") for index in range(len(contents))]
        for path, content in zip(paths, contents):
            path.write_bytes(content)
        return read_files(*paths)


def paired_nfs_xids(capture: bytes) -> list[int]:
    """An oracle without reassembly: the XIDs of NFS calls whose header and reply's header are in a segment.

    It reads little-endian pcap of TCP over IPv4 and Ethernet.
    """
    calls, replies = set(), set()
    position = 24
    while position < len(capture):
        length = int.from_bytes(capture[position + 8:position + 12], "little")
        frame = capture[position + 16:position + 16 + length]
        position += 16 + length
        if frame[12:15] != b"\x08\x00\x45" or frame[23] != 6:
            continue
        sender, receiver = frame[26:30] + frame[34:36], frame[30:34] + frame[36:38]
        calls |= {(sender, receiver, xid) for xid in _NFS_CALL.findall(frame, 54)}
        replies |= {(receiver, sender, xid) for xid in _REPLY.findall(frame, 54)}
    return sorted(int.from_bytes(xid, "big") for _, _, xid in calls & replies)

"""Holds what a trace says of encrypted calls against what their client asked for."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from .afs_client import Client
from .outputs import Json

ENCRYPTED = "(encrypted)"
_CHANNELS = 4


def run_client(command: str, files: Sequence[str], **options: object) -> Client:
    with Client(command, files, **options) as client:
        client.finish()
    return client


def compare(calls: Iterable[Json], client: Client) -> list[tuple[str, Json]]:
    """Gives each of the client's calls as its true procedure and its line. None has anything wrong."""
    served = sorted((call for call in calls if call["role"] != "client" and call["program"] == "rxafs"),
                    key=lambda call: call["start"])
    pairs = []
    for cid, asked in client.asked.items():
        lines = [call for call in served if call["rx"]["cid"] // _CHANNELS == cid // _CHANNELS]
        assert len(lines) == len(asked), (lines, asked)
        for line, (procedure, fid) in zip(lines, asked):
            volume = None if procedure == "GiveUpAllCallBacks" else fid.split(".")[0]
            allowed = {(procedure, volume), (ENCRYPTED, volume), (ENCRYPTED, None)}
            assert (line["procedure"], line.get("object")) in allowed, (line, procedure, fid)
            assert line.get("file") == (fid if "object" in line else None), (line, fid)
            pairs.append((procedure, line))
    return pairs


def named_shares(pairs: Sequence[tuple[str, Json]]) -> dict[str, float]:
    """By true procedure."""
    named = Counter(line["procedure"] for _, line in pairs)
    return {name: named[name] / count for name, count in Counter(name for name, _ in pairs).items()}


def changed_code_bytes(pid: int) -> int:
    """How many bytes of a process's program differ from its file, as each breakpoint makes some do."""
    path = os.readlink(f"/proc/{pid}/exe")
    rows = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    (addresses, _, offset, *_), = [row for row in rows if "x" in row[1] and row[-1] == path]
    start, end = (int(address, 16) for address in addresses.split("-"))
    with open(f"/proc/{pid}/mem", "rb") as memory, open(f"/proc/{pid}/exe", "rb") as program:
        running = os.pread(memory.fileno(), end - start, start)
        stored = os.pread(program.fileno(), end - start, int(offset, 16))
    return 0 if running == stored else sum(one != other for one, other in zip(running, stored))

"""Runs `rpcscope report`, and takes recordings apart."""

import json
import subprocess
import tempfile
from pathlib import Path

from .outputs import Json, check_outputs
from .paths import RPCSCOPE
from .process import PATIENCE, Argument

# The magic, then the version.
HEADER_BYTES = 16


def rpcscope(*arguments: Argument) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([RPCSCOPE, *map(str, arguments)], capture_output=True, text=True, timeout=PATIENCE)


class Replay:
    """`report`, `calls`, `summary` and `stderr` of a run that succeeded and passed check_outputs()."""

    def __init__(self, *arguments: Argument) -> None:
        with tempfile.TemporaryDirectory(prefix="replay-") as directory:
            report, calls = Path(directory, "report"), Path(directory, "calls")
            result = rpcscope("report", *arguments, "--json", report, "--calls", calls)
            assert result.returncode == 0, result.stderr
            self.report: Json = json.loads(report.read_text())
            self.calls: list[Json] = [json.loads(line) for line in calls.read_text().splitlines()]
        self.summary, self.stderr = result.stdout, result.stderr
        check_outputs(self.report, self.calls)


def frames_of(recording: Path) -> list[bytes]:
    """The zstd frame of each block."""
    rest = recording.read_bytes()[HEADER_BYTES:]
    frames = []
    while rest:
        end = 4 + int.from_bytes(rest[:4], "little")
        frames.append(rest[4:end])
        rest = rest[end:]
    return frames

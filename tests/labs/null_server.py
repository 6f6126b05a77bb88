"""Runs tests/fixtures/null_server.py."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .isolation import require_isolation
from .paths import SOURCE
from .process import Argument, LabError, background


class NullServer:
    def __init__(self, process: "subprocess.Popen[Any]") -> None:
        self._process = process
        self.pid = process.pid

    def listen(self, kind: Argument = "tcp", host: str = "127.0.0.1", port: int = 0) -> int:
        """Opens a listener, and returns its port."""
        print(host, port, kind, file=self._process.stdin, flush=True)
        if not (self._process.stdout and (line := self._process.stdout.readline())):
            raise LabError(f"the server cannot listen for {kind} on {host}")
        return int(line)


@contextmanager
def null_server(wrapper: Sequence[Argument] = ()) -> Iterator[NullServer]:
    require_isolation()
    with background(*wrapper, sys.executable, "-I", SOURCE / "tests/fixtures/null_server.py",
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield NullServer(process)

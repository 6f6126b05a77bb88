"""Runs tests/afs_client against the lab's fileserver, and tells what it issued."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from . import afs
from .isolation import require_isolation
from .observe import thread_states
from .paths import BUILD
from .process import PATIENCE, LabError, background, wait_until

VBUSY = 110

_PROGRAM = os.environ.get("RPCSCOPE_AFS_CLIENT", BUILD / "tests/afs_client/afs_client")


class Issued(NamedTuple):
    """A call as the client saw it. `code` is 0 or the abort code."""

    procedure: str
    code: int
    duration_ns: int


class Client:
    """`with Client("fetch", fid, bytes=100) as client:` takes the options of afs_client/options.h."""

    def __init__(self, command: str, fid: str | Sequence[str], **options: object) -> None:
        options = {"server": afs.SERVER, "source": afs.CLIENT, "key": afs.KEY, **options}
        # By connection id, once it has finished: each call's procedure and FID, in order.
        self.asked: dict[int, list[tuple[str, str]]] = {}
        self._arguments = [command, *(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
                                      for name, value in options.items() if value is not False)]
        self._arguments += [f"--fid={each}" for each in ([fid] if isinstance(fid, str) else fid)]

    def __enter__(self) -> "Client":
        require_isolation()
        with ExitStack() as cleanup:
            self._output = cleanup.enter_context(tempfile.TemporaryFile("w+"))
            self._process = cleanup.enter_context(background(
                _PROGRAM, *self._arguments, stdout=self._output, stderr=subprocess.STDOUT))
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def finish(self, *, may_fail: bool = False) -> list[Issued]:
        """Waits for the client to exit. A VBUSY is no failure: the client makes the call again."""
        status = self._process.wait(2 * PATIENCE)
        self._output.seek(0)
        self.output = self._output.read()
        rows = [line.split()[1:] for line in self.output.splitlines() if line.startswith("call ")]
        issued = [Issued(procedure, int(code), int(duration)) for procedure, code, duration, *_ in rows]
        for procedure, _, _, cid, fid in rows:
            self.asked.setdefault(int(cid), []).append((procedure, fid))
        if status != 0 or not (may_fail or all(call.code in (0, VBUSY) for call in issued)):
            raise LabError(f"afs_client {self._arguments} failed ({status}):\n{self.output[-2000:]}")
        return issued

    def exited(self) -> bool:
        return self._process.poll() is not None

    def wait_until_stopped(self) -> None:
        """Waits for `stop_after` to take effect."""
        wait_until(lambda: set(thread_states(self._process.pid).values()) == {"T"}, "the client to stop")

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Keeps a client with `stop_after` stopped there for the whole block."""
        self.wait_until_stopped()
        yield
        self._process.send_signal(signal.SIGCONT)


def issue(command: str, fid: str, *, may_fail: bool = False, **options: object) -> list[Issued]:
    """Runs a client to its end."""
    with Client(command, fid, **options) as client:
        return client.finish(may_fail=may_fail)


def create_file(name: str, size: int = 0, directory: str = afs.ROOT_DIRECTORY) -> str:
    """Makes a file, and returns its FID."""
    with Client("create", directory, name=name) as client:
        client.finish()
    fid = next(line.split()[1] for line in client.output.splitlines() if line.startswith("fid "))
    if size:
        issue("store", fid, bytes=size)
    return fid

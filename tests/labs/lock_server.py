"""Runs tests/fixtures/lock_server.c on a chosen C library, and makes its calls wait."""

import enum
import json
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import c_libraries, rpc
from .fixture import PROGRAM, VERSION
from .isolation import require_isolation
from .observe import thread_states, wait_until_read
from .outputs import Json
from .paths import BUILD
from .process import LabError, background, wait_until
from .scenarios import hold

CLIENTS = 3
_STALL = 0.15


class Obstacle(enum.IntEnum):
    """As in lock_server.c."""

    NOTHING = 0
    MUTEX = 1
    RWLOCK = 2
    CONDITION = 3
    TIMED_CONDITION = 4
    MALLOC = 5
    CALLOC = 6
    MEMALIGN = 7
    FREE = 8
    HEAP_GROWTH = 9
    TIME_ZONE = 10
    GRACE_PERIOD = 11
    DEFERRED_FREE = 12
    CHURN = 13


@dataclass
class Stall:
    xids: list[int]
    # For at least this long, every call was held up.
    blocked_ns: int


class LockServer:
    """Its main thread, whose id is `pid`, holds every lock. `printed` is what it says of itself."""

    def __init__(self, directory: Path, library: str = c_libraries.HOST, *arguments: str,
                 environment: Mapping[str, str] | None = None) -> None:
        self._program, self._time_zone = directory / "lock_server", directory / "zone"
        c_libraries.link(BUILD / "tests/fixtures/liblock_server.a", library, self._program)
        os.mkfifo(self._time_zone)
        settings = {"TZ": str(self._time_zone), **(environment or {})}
        self._command = ["env", *(f"{name}={value}" for name, value in settings.items()), str(self._program),
                         *arguments]

    def __enter__(self) -> "LockServer":
        require_isolation()
        with ExitStack() as cleanup:
            self._process = cleanup.enter_context(
                background(*self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0))
            self.pid = self._process.pid
            self.printed: Json = json.loads(self._read_line())
            self._clients = [cleanup.enter_context(rpc.Connection(self.printed["port"]))
                             for _ in range(CLIENTS)]
            self.exchange(Obstacle.NOTHING)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def address_of(self, obstacle: Obstacle) -> int:
        return int(self.printed[obstacle.name], 16)

    def exchange(self, obstacle: Obstacle) -> list[int]:
        """Makes a call on each connection, and returns the XIDs."""
        xids = self._send(obstacle)
        self._receive(xids)
        return xids

    @contextmanager
    def put_up(self, obstacle: Obstacle) -> Iterator[None]:
        self._wait_until_asleep()
        self._write(obstacle)
        if obstacle == Obstacle.TIME_ZONE:
            with open(self._time_zone, "wb"):
                yield
        else:
            self._read_line()
            yield
            self._write(0)

    @contextmanager
    def stalled(self, obstacle: Obstacle) -> Iterator[Stall]:
        """A call on each connection waits during the block, and is answered after it."""
        with self.put_up(obstacle):
            stall = Stall(self._send(obstacle), 0)
            for client in self._clients:
                wait_until_read(client)
            self._wait_until_asleep()
            yield stall
        self._receive(stall.xids)

    def stall(self, obstacle: Obstacle) -> Stall:
        with self.stalled(obstacle) as stall:
            stall.blocked_ns = hold(_STALL)
        return stall

    def _send(self, obstacle: Obstacle) -> list[int]:
        xids = [rpc.next_xid() for _ in self._clients]
        for client, xid in zip(self._clients, xids):
            client.send(rpc.call_message(xid, PROGRAM, VERSION, obstacle))
        return xids

    def _receive(self, xids: Sequence[int]) -> None:
        for client, xid in zip(self._clients, xids):
            if client.receive() != rpc.reply_message(xid):
                raise LabError(f"the next message is not the reply to {xid:#x}")

    def _wait_until_asleep(self) -> None:
        wait_until(lambda: set(thread_states(self.pid).values()) == {"S"}, "every thread to sleep")

    def _write(self, byte: int) -> None:
        assert self._process.stdin
        self._process.stdin.write(bytes([byte]))

    def _read_line(self) -> bytes:
        if not (self._process.stdout and (line := self._process.stdout.readline())):
            raise LabError(f"lock_server exited with {self._process.wait()}")
        return bytes(line)

"""Makes the fixture's threads wait for its shared lock, and reads what a trace says of it."""

import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .fixture import Call, Fixture, Plant
from .observe import thread_states
from .outputs import Json
from .process import wait_until
from .rpc import Connection
from .scenarios import hold

_FUTEX = {"x86_64": "202", "aarch64": "98"}[platform.machine()]


def thread_named(pid: int, name: str) -> int:
    """The id of the only thread with this name, as it is known outside any pid namespace of the process."""
    (tid,) = [int(path.parent.name) for path in Path(f"/proc/{pid}/task").glob("*/comm")
              if path.read_text() == f"{name}\n"]
    return tid


def _futex_waiters(pid: int) -> set[int]:
    return {int(path.parent.name) for path in Path(f"/proc/{pid}/task").glob("*/syscall")
            if path.read_text().split()[0] == _FUTEX}


@dataclass
class Stall:
    clients: list[Connection]
    calls: list[Call]
    # The threads that the calls have blocked.
    waiters: set[int]
    # For at least this long, they were all blocked.
    blocked_ns: int = 0
    holder: int = 0


def _connect(server: Fixture, count: int) -> list[Connection]:
    """Connections that have been used, so that each has its thread."""
    clients = [server.connect() for _ in range(count)]
    for client in clients:
        # A thread that is still starting, or finishing a call, could delay this one in the allocator.
        server.wait_until_idle()
        server.exchange(client, Call())
    server.wait_until_idle()
    return clients


def _block(server: Fixture, clients: list[Connection], calls: list[Call], threads: int) -> Stall:
    """Sends each client's call, and waits until they have blocked this many threads on a futex."""
    def blocked() -> set[int] | None:
        waiters = _futex_waiters(server.pid) - idle
        asleep = set(thread_states(server.pid).values()) == {"S"}
        return waiters if asleep and len(waiters) == threads else None

    server.wait_until_idle()
    idle = _futex_waiters(server.pid)
    for client, call in zip(clients, calls):
        client.send(call.message)
    return Stall(clients, calls, wait_until(blocked, f"{threads} threads to block"))


@contextmanager
def stalled(server: Fixture, calls: int = 4, *, plant: Plant = Plant.VISIT_LOCK, visit_ms: int = 0,
            threads: int | None = None, occupier: Call | None = None) -> Iterator[Stall]:
    """Calls wait for the shared lock during the block, and are answered after it.

    The reaper holds the lock, unless an OCCUPY_LOCK call is given to do so. Each call then keeps it for
    `visit_ms`. `threads` is how many threads they block, if that is not one each.
    """
    holder, *clients = _connect(server, 1 + calls)
    if occupier:
        holder.send(occupier.message)
    server.command("await-holder" if occupier else "start-reaper")
    stall = _block(server, clients, [Call(plant, visit_ms) for _ in clients], threads or calls)
    if not occupier:
        stall.holder = thread_named(server.pid, "reaper")
    yield stall
    server.command("release")
    for client, call in zip(clients, stall.calls):
        server.finish(client, call)
    if occupier:
        server.finish(holder, occupier)
        stall.holder = server.measured(occupier)["write"]["tid"]


def stall_for(seconds: float, server: Fixture, calls: int = 4, *, visit_ms: int = 0,
              occupier: Call | None = None) -> Stall:
    with stalled(server, calls, visit_ms=visit_ms, occupier=occupier) as stall:
        stall.blocked_ns = hold(seconds)
    return stall


def deadlock(server: Fixture) -> Stall:
    """Two calls each take one of accounts_lock and ledger_lock, and wait for the other for ever."""
    return _block(server, _connect(server, 2), [Call(Plant.LOCK_FORWARDS), Call(Plant.LOCK_BACKWARDS)], 2)


def has_frames(stack: Sequence[str], *functions: str) -> bool:
    """Whether the stack has these, from the root down. Each can be part of a frame's name."""
    frames = iter(stack)
    return all(any(function in frame for frame in frames) for function in functions)


def longest_wait(call: Json) -> Json:
    return max(call["waits"], key=lambda wait: wait["wait_ns"])


def context_switches(pid: int) -> dict[str, list[str]]:
    """For each thread, how often it has left a processor."""
    return {path.parent.name: [line for line in path.read_text().splitlines() if "ctxt_switches" in line]
            for path in Path(f"/proc/{pid}/task").glob("*/status")}

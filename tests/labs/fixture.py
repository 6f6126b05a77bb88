"""Runs tests/fixtures/rpc_server, makes its calls, and holds a trace against them."""

import enum
import json
import os
import signal
import subprocess
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from . import rpc
from .isolation import require_isolation
from .outputs import Json
from .paths import BUILD
from .process import Argument, LabError, background, wait_until
from .tracer import Tracer

PROGRAM = 0x20000F17
CALLBACK_PROGRAM = PROGRAM + 1
VERSION = 1
BINARY = BUILD / "tests/fixtures/rpc_fixture"


class Plant(enum.IntEnum):
    """The procedures, as in rpc_server/message.h."""

    NOTHING = 0
    SPIN = 1
    STARVE = 2
    MUTEX = 3
    RWLOCK = 4
    WRITE_FILE = 5
    SLEEP = 6
    CONDITION = 7
    GATE = 8
    CALL_BACK = 9
    VISIT_LOCK = 10
    OCCUPY_LOCK = 11
    LOCK_FORWARDS = 12
    LOCK_BACKWARDS = 13
    LEAK_LOCK = 14


class Call:
    """A call with a new XID, and the reply that it must get. A deferred call goes to the back end."""

    def __init__(self, plant: Plant = Plant.NOTHING, milliseconds: int = 0, *, payload: bytes = b"",
                 reply_payload: int = 0, deferred: bool = False) -> None:
        self.xid = rpc.next_xid()
        self.plant = plant
        arguments = rpc.u32(milliseconds, reply_payload, deferred) + payload
        self.message = rpc.call_message(self.xid, PROGRAM, VERSION, plant, arguments)
        self.reply = rpc.reply_message(self.xid, rpc.u32(zlib.adler32(self.message)) + bytes(reply_payload))


def receive_replies(connection: rpc.Connection, calls: Sequence[Call]) -> None:
    """Receives the replies to these calls, which must come in this order."""
    for call in calls:
        if connection.receive() != call.reply:
            raise LabError(f"the next message is not the reply to {call.xid:#x}")


def _child_or_self(pid: int) -> int:
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text() or pid)


class Fixture:
    """`with Fixture(model="epoll", peek=True) as server:` takes the options of rpc_server/options.h.

    `launch` is the command that starts it. If that forks, the server must be its only child.
    """

    def __init__(self, host: str = "127.0.0.1", udp: bool = False, *, launch: Sequence[Argument] = (BINARY,),
                 **options: object) -> None:
        self._launch = launch
        self._host = host
        self._transport = "udp" if udp else "tcp"
        self._arguments = [f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
                           for name, value in {"host": host, "udp": udp, **options}.items()
                           if value is not False]
        self._measurements: dict[int, Json] = {}

    def __enter__(self) -> "Fixture":
        require_isolation()
        with ExitStack() as cleanup:
            self._process = cleanup.enter_context(background(
                *self._launch, *self._arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
            self.port: int = self._answer()["port"]
            self.pid = _child_or_self(self._process.pid)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def connect(self, host: str | None = None) -> rpc.Connection:
        """A client that lasts as long as the server, unless it is closed sooner."""
        return self._cleanup.enter_context(rpc.Connection(self.port, host or self._host, self._transport))

    def exchange(self, connection: rpc.Connection, *calls: Call) -> list[Call]:
        """Sends the calls together, and returns them once they are finished."""
        connection.send(*(call.message for call in calls))
        return self.finish(connection, *calls)

    def finish(self, connection: rpc.Connection, *calls: Call) -> list[Call]:
        """Receives the replies, and waits for the server's sends to return: only then is a call over."""
        receive_replies(connection, calls)
        for call in calls:
            self.measured(call)
        return list(calls)

    def measured(self, call: Call) -> Json:
        """`read`, `planted` and `write`, as in rpc_server/journal.h. Times are time.monotonic_ns()'s."""
        def recorded() -> bool:
            if call.xid not in self._measurements:
                self._journal()
            return call.xid in self._measurements

        wait_until(recorded, f"the fixture to finish call {call.xid:#x}")
        return self._measurements[call.xid]

    def feed(self, connection: rpc.Connection, data: bytes) -> None:
        """Sends raw bytes and waits until the server has read them. Nothing else may be arriving."""
        total = self._journal()["bytes_read"] + len(data)
        connection.socket.sendall(data)
        wait_until(lambda: self._journal()["bytes_read"] == total, "the fixture to read")

    def wait_for_connections(self, count: int) -> None:
        wait_until(lambda: self._journal()["connections"] == count, f"{count} open connections")

    def wait_until_idle(self) -> None:
        self._wait_for_state("S")

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """What is sent in this block is all there at the server's next read."""
        os.kill(self.pid, signal.SIGSTOP)
        self._wait_for_state("T")
        yield
        os.kill(self.pid, signal.SIGCONT)

    @contextmanager
    def held_at_gate(self, connection: rpc.Connection, call: Call) -> Iterator[None]:
        """Sends a GATE call, whose thread is blocked for the whole block. The caller finishes the call."""
        connection.send(call.message)
        self.command("await-gate")
        self.wait_until_idle()
        yield
        self.command("open-gate")

    def command(self, line: str) -> Json:
        """Runs a command of rpc_server/main.cpp, on a thread that serves no call."""
        print(line, file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> Json:
        if not (self._process.stdout and (line := self._process.stdout.readline())):
            raise LabError(f"rpc_fixture {' '.join(self._arguments)} exited with {self._process.wait()}")
        return json.loads(line)

    def _journal(self) -> Json:
        journal = self.command("journal")
        self._measurements |= {call["xid"]: call for call in journal["calls"]}
        return journal

    def _wait_for_state(self, state: str) -> None:
        threads = Path(f"/proc/{self.pid}/task")
        wait_until(lambda: all(f") {state} " in path.read_text() for path in threads.glob("*/stat")),
                   f"every thread of the fixture to be in state {state}")


def reply_began(measured: Json) -> int:
    """A time just after the server began to send a call's reply."""
    return measured["write"]["finished"] - measured["write"]["wall_ns"]


def most_in_handler(measured: Json, clock: str, since: int) -> float:
    """The most that the phase which goes with one of the plant's clocks can have.

    That is the call's time from `since`, or from its read, less what the plant spent in other ways.
    """
    # The blocked time is a remainder, which includes whatever a hypervisor took from a running thread.
    otherwise = sum(measured["planted"][other] for other in ("cpu_ns", "run_queue_ns") if other != clock)
    return measured["write"]["finished"] - max(since, measured["read"]["entered"]) - 0.9 * otherwise


def _as_sent(call: Call) -> Json:
    return {"outcome": "answered", "program_number": PROGRAM, "version": VERSION,
            "procedure_number": call.plant, "request_bytes": len(call.message),
            "reply_bytes": len(call.reply), "resends": 0}


def check_served(trace: Tracer, calls: Sequence[Call]) -> None:
    """The trace has these served calls, once each and with the right sizes, and no others."""
    served = trace.select(role="server")
    assert sorted(line["xid"] for line in served) == sorted(call.xid for call in calls)
    expected = {call.xid: _as_sent(call) for call in calls}
    for line in served:
        assert {key: line.get(key) for key in expected[line["xid"]]} == expected[line["xid"]], line
    assert trace.report["totals"]["calls"] == len(calls)
    for miss in ("lost_events", "unmatched_replies", "unreadable_buffers"):
        assert trace.report["quality"][miss] == 0, miss

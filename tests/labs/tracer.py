"""Runs the real rpcscope around a block of code."""

import json
import signal
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from .observe import settle
from .outputs import Json, check_outputs
from .paths import RPCSCOPE
from .process import PATIENCE, Argument, LabError, background, wait_until


class Tracer:
    """`with Tracer(pids, *options) as trace:` has the probes attached for the whole block.

    Afterwards `report`, `calls`, `summary` and `stderr` hold the outputs, which have passed check_outputs().
    `wrapper` is a command that executes rpcscope, and `status` the exit status that it must have.
    """

    def __init__(self, pids: int | Iterable[int], *options: Argument, status: int = 0,
                 wrapper: Sequence[Argument] = ()) -> None:
        self._pids = [pids] if isinstance(pids, int) else list(pids)
        targets = [word for pid in self._pids for word in ("-p", str(pid))]
        self._command = [*wrapper, RPCSCOPE, "trace", *targets]
        self._options = options
        self._status = status

    def __enter__(self) -> "Tracer":
        with ExitStack() as self._cleanup:
            # In memory, since a tracer that waits for a slow disk loses events.
            self._directory = Path(self._cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix="trace-", dir="/run")))
            outputs = ["--json", str(self._directory / "report"), "--calls", str(self._directory / "calls")]
            with open(self._directory / "stdout", "w") as out, open(self._directory / "stderr", "w") as err:
                self.process = self._cleanup.enter_context(
                    background(*self._command, *outputs, *self._options, stdout=out, stderr=err))
            wait_until(self._attached, "rpcscope to attach", timeout=3 * PATIENCE)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        with self._cleanup:
            if exception_type is None:
                self.stop()
                self._load_outputs()
            else:
                print(self._read("stderr"), file=sys.stderr)

    def stop(self, signal_number: int = signal.SIGINT) -> None:
        """Ends the trace before the block does."""
        if self.process.poll() is None:
            for pid in self._pids:
                settle(pid)
        self.process.send_signal(signal_number)
        self.wait()

    def wait(self) -> None:
        """Waits for a trace that ends by itself."""
        self.process.wait(2 * PATIENCE)

    def select(self, **fields: object) -> list[Json]:
        """The calls that have these values."""
        return [call for call in self.calls if all(call.get(key) == value for key, value in fields.items())]

    def one(self, **fields: object) -> Json:
        """The only call that has these values."""
        found = self.select(**fields)
        assert len(found) == 1, f"{len(found)} calls have {fields}: {(found or self.calls)[:10]}"
        return found[0]

    def _read(self, name: str) -> str:
        return (self._directory / name).read_text()

    def _attached(self) -> bool:
        ended = self.process.poll() is not None
        stderr = self._read("stderr")
        attached = any(line.startswith("Tracing ") for line in stderr.splitlines())
        if ended and not attached:
            raise LabError(f"rpcscope exited with {self.process.returncode} before tracing:\n{stderr}")
        return attached

    def _load_outputs(self) -> None:
        self.summary, self.stderr = self._read("stdout"), self._read("stderr")
        status = self.process.returncode
        assert status == self._status, f"rpcscope exited with {status}:\n{self.stderr}"
        self.report: Json = json.loads(self._read("report"))
        self.calls: list[Json] = [json.loads(line) for line in self._read("calls").splitlines()]
        check_outputs(self.report, self.calls)

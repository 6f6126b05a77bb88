"""Runs `rpcscope check`, and traces with any copy of the program as any user."""

import json
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from .observe import settle
from .outputs import Json, check_outputs, validate
from .paths import RPCSCOPE
from .process import PATIENCE, Argument, LabError, background


class Answers:
    """The JSON of one check. `answers["btf"]` is one of the machine's or of the first target's."""

    def __init__(self, *arguments: Argument, wrapper: Sequence[Argument] = ()) -> None:
        command = [str(word) for word in (*wrapper, RPCSCOPE, "check", *arguments, "--json", "-")]
        result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert result.stderr == ""
        self.document: Json = json.loads(result.stdout)
        validate(self.document, "check")
        self.targets: list[Json] = self.document["targets"]
        self._checks: list[Json] = [
            check for part in (self.document, *self.targets) for check in part["checks"]]
        assert self.document["can_trace"] == (not self.having("failure"))
        assert result.returncode == (0 if self.document["can_trace"] else 1)

    def __getitem__(self, check_id: str) -> Json:
        return next(check for check in self._checks if check["id"] == check_id)

    def having(self, status: str) -> set[str]:
        return {check["id"] for check in self._checks if check["status"] == status}


@dataclass
class Traced:
    warnings: list[str]
    report: Json = field(default_factory=dict)


@contextmanager
def tracing(program: Sequence[Argument], *pids: int) -> Iterator[Traced]:
    """Unlike Tracer it needs no file, so the program may be unable to write any."""
    targets = [f"--pid={pid}" for pid in pids]
    with background(*program, "trace", *targets, "--json", "-", stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE, text=True) as process:
        traced = Traced([])
        for line in process.stderr or ():
            if line.startswith("Tracing "):
                break
            traced.warnings.append(line.strip())
        else:
            raise LabError(f"rpcscope exited before tracing: {traced.warnings}")
        yield traced
        for pid in pids:
            settle(pid)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=2 * PATIENCE)
        assert process.returncode == 0, errors
        traced.report = json.loads(output)
        check_outputs(traced.report, [])


def assert_convoy_is_explained(report: Json) -> None:
    """The lock of scenarios.convoy has its kind, its holder, and both stacks down to the RPC library."""
    lock = report["locks"][0]
    assert lock["kind"] == "rwlock"
    waiter, holder = lock["waiters"][0], lock["holders"][0]
    assert (waiter["procedure"], holder["procedure"]) == ("LOOKUP", "RENAME")
    assert any("pthread_rwlock" in frame for frame in waiter["stack"]), waiter
    assert any("pthread_rwlock_unlock" in frame for frame in holder["stack"]), holder
    for stack in (waiter["stack"], holder["stack"]):
        assert any("svc_" in frame or "libntirpc" in frame for frame in stack)

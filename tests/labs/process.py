"""Child processes that do not outlive their lab, and waiting for a condition instead of a time."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any, TypeVar

T = TypeVar("T")
Argument = str | int | PathLike[str]

# Seconds. Only a broken run waits this long, so it is set for an emulated or overloaded machine.
PATIENCE = 60.0


class LabError(Exception):
    """A lab could not be set up, or something that it waited for did not happen."""


def wait_until(condition: Callable[[], T | None], what: str, timeout: float = PATIENCE) -> T:
    """Polls the condition and returns its first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"gave up after {timeout:.0f} s waiting for {what}")
        time.sleep(0.01)
    return value


def run(*command: Argument, stdin: str = "", timeout: float = PATIENCE) -> str:
    """Runs a command that must succeed, and returns its standard output."""
    words = [str(word) for word in command]
    result = subprocess.run(words, input=stdin, capture_output=True, text=True, timeout=timeout)
    if result.returncode != 0:
        raise LabError(f"{' '.join(words)} exited with {result.returncode}:\n{result.stderr}")
    return result.stdout


@contextmanager
def background(*command: Argument, **popen_options: Any) -> Iterator["subprocess.Popen[Any]"]:
    """Runs a command until the block ends. The kernel kills it if this process dies first."""
    popen_options.setdefault("stdin", subprocess.DEVNULL)
    words = ["setpriv", "--pdeathsig", "KILL", *map(str, command)]
    with subprocess.Popen(words, **popen_options) as process:
        try:
            yield process
        finally:
            process.kill()

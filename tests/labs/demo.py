"""What the demo's scenarios share."""

import signal
import subprocess
import sys
from collections.abc import Callable
from typing import NoReturn

from .isolation import isolate
from .paths import RPCSCOPE
from .process import PATIENCE, LabError, background


def trace(pid: int, work: Callable[[], None]) -> int:
    """Does the work under rpcscope, which prints its summary, and returns rpcscope's exit status."""
    print(f"$ rpcscope trace -p {pid}", flush=True)
    with background(RPCSCOPE, "trace", "-p", pid, stderr=subprocess.PIPE, text=True) as tracer:
        assert tracer.stderr
        for line in tracer.stderr:
            print(line, end="", file=sys.stderr)
            if line.startswith("Tracing "):
                work()
                tracer.send_signal(signal.SIGINT)
        return tracer.wait(PATIENCE)


def run(scenario: Callable[[], int]) -> NoReturn:
    try:
        isolate()
        sys.exit(scenario())
    except LabError as error:
        sys.exit(f"demo: {error}")

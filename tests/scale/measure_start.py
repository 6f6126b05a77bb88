"""Traces a large_target.py, and prints the time to start, the peak memory and what was lost.

    sudo PYTHONPATH=tests python3 -m scale.measure_start --processes 26 --descriptors 19000
    sudo PYTHONPATH=tests python3 -m scale.measure_start --libraries 200 --blocked 200
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from labs import isolation, nfs, rpc
from labs.paths import SOURCE
from labs.process import Argument, background
from labs.tracer import Tracer
from labs.tracer_state import peak_memory_mib

LOAD_SECONDS = 5


@contextmanager
def large_target(*options: Argument) -> Iterator[tuple[int, list[int]]]:
    """Gives its port and its pids."""
    with (tempfile.TemporaryDirectory() as directory,
          background(sys.executable, SOURCE / "tests/scale/large_target.py", directory, *options,
                     stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server):
        assert server.stdout
        port, *pids = map(int, server.stdout.readline().split())
        yield port, pids


def call_for(client: rpc.Connection, seconds: float) -> int:
    """Returns how many calls were made."""
    end = time.monotonic() + seconds
    calls = 0
    while time.monotonic() < end:
        client.send(nfs.null())
        client.receive()
        calls += 1
    return calls


def main() -> None:
    isolation.isolate()
    with large_target(*sys.argv[1:]) as (port, pids), rpc.Connection(port) as client:
        began = time.monotonic()
        with Tracer(pids, "--slower-than", "1h") as trace:
            print(f"start: {time.monotonic() - began:.2f} s")
            calls = call_for(client, LOAD_SECONDS)
            print(f"peak memory: {peak_memory_mib(trace.process.pid):.0f} MiB")
    print(f"calls: {calls} made, {trace.report['totals']['answered']} seen answered")
    print(f"lost events: {trace.report['quality']['lost_events']}")


if __name__ == "__main__":
    main()

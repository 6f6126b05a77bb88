"""The benchmark asserts no speed, but it must keep running, and count right."""

import subprocess
import sys

from labs.paths import SOURCE
from labs.process import PATIENCE


def test_the_benchmark_runs_and_rpcscope_sees_every_call():
    command = [sys.executable, "-m", "bench", "mix", "start", "--rounds=1", "--seconds=0.1",
               "--watcher=rpcscope"]
    table = subprocess.run(command, cwd=SOURCE / "tests", stdout=subprocess.PIPE, text=True, check=True,
                           timeout=5 * PATIENCE).stdout
    (row,) = [line for line in table.splitlines() if "| rpcscope |" in line]
    assert row.endswith("| 0 |"), "no event is lost, and no call miscounted"
    assert "Start to `Tracing`" in table

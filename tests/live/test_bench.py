"""The benchmark asserts no speed, but it must keep running, and count right."""

import subprocess
import sys

import pytest

from bench.figures import ratio_of_sums
from labs.fast_server import FastServer
from labs.paths import SOURCE
from labs.process import PATIENCE
from labs.tracer import Tracer


def test_the_benchmark_runs_and_rpcscope_sees_every_call():
    command = [sys.executable, "-m", "bench", "mix", "start", "--rounds=1", "--seconds=0.05",
               "--watcher=rpcscope"]
    table = subprocess.run(command, cwd=SOURCE / "tests", stdout=subprocess.PIPE, text=True, check=True,
                           timeout=5 * PATIENCE).stdout
    (row,) = [line for line in table.splitlines() if "| rpcscope |" in line]
    assert row.endswith("| 0 | exact |"), "no event is lost, and no call miscounted"
    assert "count | exact | exact | met |" in table
    assert "Start to `Tracing`" in table


def test_the_fast_client_makes_exactly_the_calls_asked_for():
    with FastServer() as server, Tracer(server.pid) as trace:
        server.make_calls(1001)
    assert trace.report["totals"]["answered"] == 1001


def test_a_ratio_has_students_interval():
    # The mean is 3, its standard error the root of a half, and t is 2.776 at 4 degrees of freedom.
    estimate = ratio_of_sums([(value, 2) for value in (2, 4, 6, 8, 10)])
    assert estimate == pytest.approx((3, 2.776 * 0.5 ** 0.5))

"""Run by test_kernels.py, in a PREEMPT_RT guest, where a thread sleeps for a spin lock."""

import fcntl
import platform
import subprocess
import sys
import time

from labs import nfs, observe
from labs.null_server import null_server
from labs.outputs import phase
from labs.paths import SOURCE
from labs.process import background
from labs.rpc import Connection
from labs.tracer import Tracer

ONE_PROCESSOR = ["taskset", "-c", "1"]
# It is inside the lock for most of its time, so the server mostly preempts it there.
HOLDER = """import sys
from fixtures.null_server import look_through_locks
with open(sys.argv[1], "r+b") as file:
    print(flush=True)
    while True:
        look_through_locks(file.fileno())"""


def test_a_wait_for_a_spin_lock_is_not_a_wait_for_a_processor(tmp_path):
    assert "PREEMPT_RT" in platform.version()
    path = tmp_path / "locked"
    with open(path, "w+b") as file, null_server(["chrt", "--fifo", 1, *ONE_PROCESSOR]) as server:
        for byte in range(0, 6000, 2):
            fcntl.lockf(file, fcntl.LOCK_EX, 1, byte)
        client = Connection(server.listen(path))
        with Tracer(server.pid) as trace, client:
            with background(*ONE_PROCESSOR, sys.executable, "-c", HOLDER, path, cwd=SOURCE / "tests",
                            stdout=subprocess.PIPE) as holder:
                holder.stdout.readline()
                before = observe.run_queue_ns(server.pid)
                for _ in range(100):
                    client.call(nfs.null())
                    time.sleep(0.002)
                run_queue_ns = observe.run_queue_ns(server.pid) - before

    totals = trace.report["totals"]
    assert sum(phase(call, "wait") > 0 for call in trace.calls) >= 10
    assert phase(totals, "run_queue") <= run_queue_ns
    assert phase(totals, "lock", "io", "downstream") == 0

"""Run by test_serve.py, as the first process of a pid namespace."""

import os

from labs import nfs, scenarios
from labs.ganesha import Ganesha
from labs.process import wait_until
from labs.replay import Replay
from labs.serve import Serve


def test_counting_goes_on_across_a_restart(tmp_path):
    assert os.getpid() == 1 and os.readlink("/proc/self") == "1", "the machine's own servers are in sight"
    with Serve("--capture-over", "200ms", "--capture-dir", tmp_path, "--capture-interval", 0) as unnamed, \
            Serve("--comm", "ganesha.nfsd") as named:
        def expect_calls(count):
            ganesha.connect().pipeline([nfs.null() for _ in range(100)])
            for serve in (unnamed, named):
                metrics = serve.wait_for(count, "calls_total", role="server", procedure="NULL")
                assert metrics.sum("calls_total", role="server", procedure="NULL") == count
                assert metrics.sum("targets_up") == metrics.sum("target_processes", name="ganesha.nfsd") == 1

        for serve in (unnamed, named):
            assert "none is running yet" in serve.stderr()
            assert serve.scrape().sum("targets_up") == 0
        with Ganesha(disk=True) as ganesha:
            expect_calls(100)
            ganesha.process.kill()
            wait_until(lambda: named.scrape().sum("targets_up") == 0, "the target to be missed")
            ganesha.restart()
            expect_calls(200)
            convoy = scenarios.convoy(ganesha)
            unnamed.wait_for(8, "calls_total", procedure="LOOKUP")

    replay = Replay(max(tmp_path.iterdir(), key=os.path.getmtime))
    (lock,) = [lock for lock in replay.report["locks"]
               if lock["kind"] == "rwlock" and lock["calls_delayed"] == 8]
    assert (lock["pid"], lock["holders"][0]["call"]["xid"]) == (ganesha.pid, convoy.rename)

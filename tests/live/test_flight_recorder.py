"""`serve --capture-dir`: what a capture explains, and what the recorder does to its disk."""

import os
import re
from pathlib import Path

from labs import afs, afs_observe, nfs, observe, scenarios
from labs.afs_client import Client, create_file
from labs.ganesha import VFS, Ganesha
from labs.outputs import phase
from labs.paths import SOURCE
from labs.process import run, wait_until
from labs.replay import Replay
from labs.rpc import xid_of
from labs.serve import Serve
from labs.tracer import Tracer


def recorder(server, directory, *options):
    return Serve("-p", server.pid, "--capture-over", "200ms", "--capture-dir", directory, *options)


def capture_of(directory, kind):
    (path,) = directory.glob(f"*-{kind}.rec")
    replay = Replay(path)
    assert replay.stderr == ""
    return replay


def verdict(report):
    """What an operator takes from a report on a convoy."""
    finding, lock = report["findings"][0], report["locks"][0]
    holder = lock["holders"][0]
    return (finding["id"], finding["evidence"].get("locks"), lock["name"], lock["address"],
            lock["calls_delayed"], holder["procedure"], holder["call"]["peer"], holder["thread"],
            holder["stack"], lock["waiters"][0]["stack"], report["source"]["processes"])


def slow_call(server):
    with server.connect() as client:
        client.call(nfs.null())
        with server.stopped():
            client.send(nfs.null())
            scenarios.hold(0.25)
        client.receive()


def test_a_capture_says_what_a_whole_trace_does(ganesha_on_disk, tmp_path):
    with recorder(ganesha_on_disk, tmp_path / "new") as serve, Tracer(ganesha_on_disk.pid) as trace:
        convoy = scenarios.convoy(ganesha_on_disk)
        serve.wait_for(8, "calls_total", procedure="LOOKUP")

    # On a very slow machine the convoy outlasts the first capture.
    path = max((tmp_path / "new").iterdir(), key=os.path.getmtime)
    assert re.fullmatch(r"rpcscope-.+-\d{8}T\d{6}\.\d{6}Z-(slow|ended)\.rec", path.name)
    assert path.stat().st_mode & 0o777 == 0o600
    report = Replay(path).report
    assert verdict(report) == verdict(trace.report)
    assert report["findings"][0]["id"] == "slow_storage"
    assert report["locks"][0]["holders"][0]["call"]["xid"] == convoy.rename


def test_a_long_stall_is_captured_while_it_lasts_and_when_it_ends(ganesha_on_disk, tmp_path):
    server = ganesha_on_disk
    renamer, *lookers = [server.connect() for _ in range(5)]
    root = server.mount(VFS)
    rename, lookups = nfs.rename(root, "old", "new"), [nfs.lookup(root, "other") for _ in lookers]
    nfs.create_file(renamer, root, "old")
    with recorder(server, tmp_path) as serve:
        # These connections are older than the trace, so only a reply proves that they carry calls.
        for client in (renamer, *lookers):
            client.call(nfs.null())
        with server.frozen():
            renamer.send(rename)
            wait_until(lambda: observe.frozen_threads(server.pid), "the RENAME to block")
            for looker, lookup in zip(lookers, lookups):
                looker.send(lookup)
            wait_until(lambda: len(observe.rwlock_waiters(server.pid)) == 4, "the LOOKUPs to block")
            serve.wait_for(1, "captures_saved_total")
            (stuck,) = tmp_path.iterdir()
            serve.wait_for(1, "finding", id="stuck_call")
            stalled = serve.wait_for(4, "blocked_threads", phase="lock")
            names = {path.read_text().strip() for path in Path(f"/proc/{server.pid}/task").glob("*/comm")}
        for client in (renamer, *lookers):
            client.receive()
        assert serve.wait_for(2, "captures_saved_total").sum("calls_in_flight") == 0
        assert f"Saved {stuck}: RENAME from {renamer.address} was still open after " in serve.stderr()

    assert stalled.sum("calls_in_flight") == 5
    assert [stalled.sum("blocked_threads", phase=name) for name in ("io", "lock")] == [1, 4]
    first, last = capture_of(tmp_path, "stuck"), capture_of(tmp_path, "ended")
    assert {call["xid"] for call in first.report["in_flight"]} == set(map(xid_of, [rename, *lookups]))
    assert "stuck_call" in [finding["id"] for finding in first.report["findings"]]
    assert first.report["locks"][0]["still_waiting"] == 4

    (renamed,) = [call for call in last.calls if call["procedure"] == "RENAME"]
    assert phase(renamed, "io") >= 0.9e9 * stalled.sum("oldest_call_age_seconds")
    for capture in (first, last):
        lock = max(capture.report["locks"], key=lambda lock: lock["max_wait_ns"])
        assert (lock["kind"], lock["calls_delayed"]) == ("rwlock", 4)
        assert lock["holders"][0]["call"]["xid"] == xid_of(rename)
        assert lock["holders"][0]["thread"]["name"] in names
        assert "slow_storage" in [finding["id"] for finding in capture.report["findings"]]


def test_the_rate_limit_and_the_quota(ganesha, tmp_path):
    def plant(name, age_rank):
        path = tmp_path / name
        path.write_bytes((SOURCE / "tests/samples/format-1.rec").read_bytes()[:16].ljust(400 << 10, b"\0"))
        os.utime(path, (age_rank, age_rank))
        return path

    own = f"rpcscope-{os.uname().nodename}-2020010{{}}T030000.000000Z-slow.rec"
    foreign = [plant("keep-me.rec", 1), plant("rpcscope-elsewhere-20200101T030000.000000Z-slow.rec", 1)]
    oldest, *newer = [plant(own.format(day), 10 + day) for day in (1, 2, 3)]
    with recorder(ganesha, tmp_path, "--capture-quota", "1200K", "--capture-interval", "1h") as serve:
        slow_call(ganesha)
        serve.wait_for(1, "captures_saved_total")
        slow_call(ganesha)
        metrics = serve.wait_for(1, "captures_skipped_total", reason="rate_limit")

    (saved,) = set(tmp_path.iterdir()) - {*foreign, *newer}
    assert saved != oldest and all(path.exists() for path in foreign + newer)
    assert metrics.sum("captures_saved_total") == metrics.sum("captures_removed_total") == 1
    assert phase(Replay(saved).report["slowest"][0], "socket_queue") >= 0.25e9


def test_a_frozen_or_full_disk_does_not_hold_up_tracing(ganesha):
    # The second server only lends its disk.
    with Ganesha(disk=True, second=True) as lender:
        directory = lender.disk_path / "captures"
        with recorder(ganesha, directory, "--capture-interval", "3s") as serve:
            with lender.frozen():
                slow_call(ganesha)
                wait_until(lambda: observe.frozen_threads(serve.process.pid), "the capture to block")
                scenarios.hold(3)
                slow_call(ganesha)
                metrics = serve.wait_for(1, "captures_skipped_total", reason="disk_busy")
                assert (metrics.sum("calls_total"), metrics.sum("captures_saved_total")) == (4, 0)
            serve.wait_for(1, "captures_saved_total")

            # The capture that was skipped does not count towards the interval.
            run("mount", "-t", "tmpfs", "-o", "size=4k", "full", directory)
            (directory / "filler").write_bytes(bytes(4096))
            slow_call(ganesha)
            assert serve.wait_for(1, "captures_skipped_total", reason="write_failed").sum("calls_total") == 6
            assert "No space left on device" in serve.stderr()
            assert [path.name for path in directory.iterdir()] == ["filler"]


def test_a_fileservers_lock_is_explained(tmp_path):
    with afs.Cell() as cell:
        file = create_file("contended")
        with recorder(cell, tmp_path, "--capture-interval", 0) as serve, Tracer(cell.pid) as trace:
            with Client("store", file, bytes=1 << 20, stop_after=1 << 19) as writer:
                writer.wait_until_stopped()
                with Client("stat", file, source=afs.OTHER_CLIENT) as reader:
                    with writer.paused():
                        afs_observe.wait_for_running_calls(cell, 2)
                        scenarios.hold(0.5)
                    writer.finish()
                    reader.finish()
            serve.wait_for(1, "calls_total", procedure="FetchStatus")

    report = Replay(max(tmp_path.iterdir(), key=os.path.getmtime)).report
    assert verdict(report) == verdict(trace.report)
    assert report["locks"][0]["holders"][0]["procedure"] == "StoreData64"

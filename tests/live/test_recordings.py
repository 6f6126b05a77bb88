"""A recording gives what the live trace gave: later, elsewhere, merged, or after a mishap."""

import json
import os
import shutil
import signal
import stat
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from labs import afs, elf, nfs, scenarios, scheduling
from labs.afs_client import create_file, issue
from labs.capture import Capture
from labs.contention import stall_for
from labs.fixture import BINARY, Fixture
from labs.ganesha import Ganesha
from labs.paths import RPCSCOPE
from labs.process import PATIENCE, background, run, wait_until
from labs.replay import HEADER_BYTES, Replay, frames_of, rpcscope
from labs.tracer import Tracer
from labs.tracer_state import catch_up

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.fixture
def recording(tmp_path):
    return tmp_path / "trace.rec"


@pytest.fixture(scope="module")
def convoy(tmp_path_factory):
    path = tmp_path_factory.mktemp("convoy") / "convoy.rec"
    with Ganesha(disk=True) as server, Tracer(server.pid, "--profile", "--record", path) as trace:
        server.connect().pipeline([nfs.null() for _ in range(5000)])
        scenarios.convoy(server, seconds=0.6)
    trace.path = path
    return trace


def check_equal(trace, path):
    replay = Replay(path)
    assert replay.stderr == ""
    assert replay.report == trace.report
    assert replay.calls == trace.calls
    assert replay.summary == trace.summary


def answered_so_far(path):
    result = rpcscope("report", path, "--json", "-")
    return json.loads(result.stdout)["totals"]["answered"] if result.returncode == 0 else 0


def refusal(*arguments, status=1):
    result = rpcscope(*arguments)
    assert result.returncode == status, result
    assert "hint: " in result.stderr and "Tracing " not in result.stderr, result
    return result.stderr


def test_ganesha_replay_equals_the_live_trace(convoy):
    assert convoy.report["locks"][0]["calls_delayed"] >= 8 and convoy.report["profile"]
    check_equal(convoy, convoy.path)
    assert stat.S_IMODE(convoy.path.stat().st_mode) == 0o600


def test_openafs_replay_equals_the_live_trace(recording):
    with afs.Cell() as cell, Tracer(cell.pids.values(), "--record", recording) as trace:
        issue("fetch", create_file("file", 500_000), bytes=500_000)
        cell.run("vos", "listvldb", "root.cell", "-noauth")
        cell.run("pts", "listmax", "-noauth")

    assert {"rxafs", "vl", "pr"} <= {call["program"] for call in trace.calls}
    check_equal(trace, recording)


def test_filters_apply_to_the_replay_and_not_to_the_recording(ganesha, recording):
    with Tracer(ganesha.pid, "--procedure", "getattr", "--record", recording) as trace:
        ganesha.connect().pipeline([nfs.null(), nfs.getattr_(ganesha.mount())])

    assert Replay(recording, "--procedure", "getattr").report == trace.report
    assert {call["procedure"] for call in Replay(recording).calls} == {"MNT", "NULL", "GETATTR"}


def test_replay_needs_no_privileges_and_reads_a_compressed_pipe(convoy):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        packed = subprocess.run(["gzip"], input=convoy.path.read_bytes(), capture_output=True, check=True)
        result = subprocess.run([*NOBODY, shutil.copy(RPCSCOPE, folder), "report", "-", "--json", "-"],
                                input=packed.stdout, capture_output=True, check=True, timeout=PATIENCE)
    assert json.loads(result.stdout) == convoy.report


def test_recording_to_standard_output_takes_the_summarys_place(ganesha, recording):
    with open(recording, "wb") as out:
        subprocess.run([RPCSCOPE, "trace", "-p", str(ganesha.pid), "-d", "0.1", "--record", "-"], stdout=out,
                       check=True, timeout=PATIENCE)
    assert Replay(recording).stderr == ""


def test_all_but_the_last_second_survives_kill_9(ganesha, recording):
    with background(RPCSCOPE, "trace", "-p", ganesha.pid, "--record", recording, stderr=subprocess.PIPE,
                    text=True) as tracer:
        assert tracer.stderr.readline().startswith("Tracing ")
        # The second is the promise under test, so other load must not take it from the tracer.
        with scheduling.favoured(tracer.pid, ganesha.pid):
            ganesha.connect().pipeline([nfs.null() for _ in range(100)])
            scenarios.hold(1)
            tracer.send_signal(signal.SIGKILL)

    replay = Replay(recording)
    assert replay.report["totals"]["answered"] == 100
    assert "warning" in replay.stderr and "cut short" in replay.stderr
    assert list(recording.parent.iterdir()) == [recording]


def test_full_disk_costs_only_the_rest_of_the_recording(ganesha, tmp_path, recording):
    with ExitStack() as cleanup:
        run("mount", "--no-mtab", "-t", "tmpfs", "-o", "size=128k", "small", tmp_path)
        cleanup.callback(run, "umount", "--no-mtab", tmp_path)
        with Tracer(ganesha.pid, "--record", recording, status=1) as trace:
            client = ganesha.connect()
            client.pipeline([nfs.null() for _ in range(10)])
            wait_until(lambda: answered_so_far(recording) == 10, "the first calls to be written")
            client.pipeline([nfs.null() for _ in range(20_000)])
        replay = Replay(recording)

    assert trace.report["totals"]["answered"] == 20_010
    assert "No space left on device" in trace.stderr
    assert 10 <= replay.report["totals"]["answered"] < 20_010
    assert "cut short" in replay.stderr


def test_stalled_destination_does_not_stall_the_trace(ganesha, recording, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader, ExitStack() as cleanup:
        with Tracer(ganesha.pid, "--record", pipe, "--buffer-size", "8M") as trace:
            client = ganesha.connect()
            for _ in range(40):
                client.pipeline([nfs.null() for _ in range(500)])
                catch_up(trace.process.pid)
            os.set_blocking(reader.fileno(), True)
            with open(recording, "wb") as out:
                copier = cleanup.enter_context(background("cat", stdin=reader, stdout=out))
        copier.wait(PATIENCE)

    assert (trace.report["totals"]["answered"], trace.report["quality"]["lost_events"]) == (20_000, 0)
    assert Replay(recording).report == trace.report


def test_cut_or_damaged_recording_reads_up_to_that_place(convoy, recording):
    whole = convoy.path.read_bytes()
    intact = HEADER_BYTES + 4 + len(frames_of(convoy.path)[0])
    counts = []
    for length in [*range(intact, len(whole), len(whole) // 12), len(whole) - 1]:
        recording.write_bytes(whole[:length])
        cut = Replay(recording)
        recording.write_bytes(whole[:length] + bytes([whole[length] ^ 0xff]) + whole[length + 1:])
        damaged = Replay(recording)
        assert "cut short" in cut.stderr and "warning" in damaged.stderr
        for replay in (cut, damaged):
            assert replay.stderr == f"rpcscope: warning: {replay.report['warnings'].pop()}\n"
        assert damaged.report == cut.report
        counts.append(cut.report["totals"]["calls"])
    assert counts == sorted(counts) and counts[-1] >= 5000


def test_trace_that_cannot_start_leaves_an_old_recording_alone(ganesha, recording):
    recording.write_text("old")
    trace = ["trace", "-p", ganesha.pid, "-d", "0.1", "--record"]
    assert "also the recording" in refusal(*trace, recording, "--json", recording, status=2)
    assert "cannot write" in refusal(*trace, recording.parent / "absent" / "trace.rec")
    powerless = subprocess.run(["setpriv", "--bounding-set=-all", RPCSCOPE, *map(str, trace), recording],
                               capture_output=True, timeout=PATIENCE)
    assert (powerless.returncode, recording.read_text()) == (1, "old")

    assert rpcscope(*trace, recording).returncode == 0
    assert stat.S_IMODE(recording.stat().st_mode) == 0o600
    assert Replay(recording).stderr == ""


def test_file_names_and_contents_are_not_recorded(ganesha, recording):
    marker = "Zq7secretMARKER"
    with afs.Cell() as cell, Tracer([ganesha.pid, *cell.pids.values()], "--profile", "--min-wait", "1us",
                                    "--record", recording) as trace:
        client = ganesha.connect()
        handle = nfs.create_file(client, ganesha.mount(), marker)
        nfs.succeeded(client.call(nfs.write(handle, marker.encode() * 500)))
        assert marker.encode() in client.call(nfs.read(handle, 4096))
        create_file(marker)

    assert {"CREATE", "WRITE", "READ", "CreateFile"} <= {call["procedure"] for call in trace.calls}
    records = subprocess.run(["zstd", "-d"], input=b"".join(frames_of(recording)), capture_output=True,
                             check=True).stdout
    assert b"ganesha.nfsd" in records
    assert marker[:6].encode() not in records and marker[-6:].encode() not in records


def test_debug_dir_names_what_had_no_symbols(tmp_path, recording):
    stripped = elf.split(BINARY, tmp_path)
    build_id = elf.build_id(BINARY)
    folder = tmp_path / "debug" / ".build-id" / build_id[:2]
    folder.mkdir(parents=True)
    stripped.debug_file.rename(folder / f"{build_id[2:]}.debug")
    with Fixture(launch=[stripped.binary]) as server, Tracer(server.pid, "--record", recording) as trace:
        stall_for(0.2, server)
    stripped.binary.unlink()
    named = Replay(recording, "--debug-dir", tmp_path / "debug").report

    for report, has_names in ((trace.report, False), (named, True)):
        lock = report["locks"][0]
        unnamed = [module["build_id"] for module in report["quality"]["modules_without_symbols"]]
        assert (lock["name"] == "stats_lock") == has_names
        assert ("reap_connections" in lock["holders"][0]["stack"]) == has_names
        assert (build_id not in unnamed) == has_names
    assert named["totals"] == trace.report["totals"]


def test_runs_merge_exactly_in_any_order(tmp_path):
    paths, traces = [tmp_path / "first.rec", tmp_path / "second.rec"], []
    for path, waiters in zip(paths, (3, 4)):
        with Fixture() as server, Tracer(server.pid, "--record", path) as trace:
            stall_for(0.2, server, waiters)
        traces.append(trace)
    with Ganesha() as server, Capture(tmp_path / "pcap") as capture:
        server.connect().pipeline([nfs.null(), nfs.null()])
    reports = [trace.report for trace in traces]
    merged = Replay(*paths)
    report = merged.report

    assert report["totals"]["calls"] == sum(one["totals"]["calls"] for one in reports)
    assert sum(report["totals"]["phases_ns"].values()) == sum(
        call["total_ns"] for trace in traces for call in trace.calls)
    assert report["duration_ns"] == sum(one["duration_ns"] for one in reports)
    assert [part["files"] for part in report["source"]["parts"]] == [[str(path)] for path in paths]
    locks = [(row["part"], row["calls_delayed"]) for row in report["locks"] if row["name"] == "stats_lock"]
    assert sorted(locks) == [(0, 3), (1, 4)]
    assert [call["start"] for call in merged.calls] == [call["start"] for one in traces for call in one.calls]

    mixed = Replay(*paths, capture.path)
    assert len({call["id"] for call in mixed.calls}) == len(merged.calls) + 2
    assert mixed.report == Replay(capture.path, *reversed(paths)).report
    timeline = json.loads(run(RPCSCOPE, "report", *paths, capture.path, "--perfetto", "-"))
    assert timeline["otherData"]["calls_left_out"] == 0


def test_overlapping_parts_cover_their_time_once_and_keep_locks_and_concurrency_apart(convoy):
    twice = Replay(convoy.path, convoy.path)
    assert "counted twice" in twice.stderr
    assert twice.report["totals"]["calls"] == 2 * convoy.report["totals"]["calls"]
    assert twice.report["duration_ns"] == convoy.report["duration_ns"]
    lock = convoy.report["locks"][0]
    copies = sorted(twice.report["locks"][:2], key=lambda row: row["part"])
    assert [(row["part"], row["pid"], row["address"], row["wait_ns"]) for row in copies] == [
        (part, lock["pid"], lock["address"], lock["wait_ns"]) for part in (0, 1)]
    assert twice.report["peers"][0]["max_in_flight"] == convoy.report["peers"][0]["max_in_flight"]
    assert [row["calls"] for row in twice.report["concurrency"]] == [
        2 * row["calls"] for row in convoy.report["concurrency"]]

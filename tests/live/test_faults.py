"""Whatever happens to the tracer, the server answers as it did untraced, and the tracer owns up."""

import json
import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from labs import nfs, observe, scenarios
from labs.fixture import Call, Fixture, Plant
from labs.outputs import check_outputs, phase
from labs.paths import RPCSCOPE
from labs.process import PATIENCE, background, run, wait_until
from labs.rpc import next_xid, record, u32, xid_of
from labs.tracer import Tracer
from labs.tracer_state import bpf_objects, catch_up, exists, is_window_open

QUEUE_BYTES = 16 << 20


class Load:
    """Makes calls, and checks each reply against what the server said before it was ever traced."""

    def __init__(self, server):
        self.pid = server.pid
        self.answered = 0
        self._server, self._client = server, None
        client, root = server.connect(), server.mount()
        self._data = os.urandom(1000)
        file = nfs.create_file(client, root, "file")
        nfs.succeeded(client.call(nfs.write(file, self._data)))
        self._calls = [nfs.null(), nfs.getattr_(root), nfs.lookup(root, "absent"), nfs.read(file, 1000)]
        self._replies = [self._essence(client.call(call)) for call in self._calls]
        observe.settle(self.pid)

    def _essence(self, reply):
        """A READ changes the time of access in its own reply."""
        return len(reply) if reply.endswith(self._data) else reply[4:]

    def run(self, count, tracer=None):
        """Returns the XIDs. A tracer that is given sets the pace."""
        self._client = self._client or self._server.connect()
        xids = []
        while len(xids) < count:
            kinds = {next_xid(): number % len(self._calls) for number in range(min(1000, count - len(xids)))}
            replies = self._client.pipeline([u32(xid) + self._calls[kind][4:] for xid, kind in kinds.items()])
            assert {xid_of(reply): self._essence(reply) for reply in replies} == {
                xid: self._replies[kind] for xid, kind in kinds.items()}
            xids += kinds
            self.answered += len(kinds)
            if tracer:
                catch_up(tracer.pid)
        observe.settle(self.pid)
        return xids


@pytest.fixture
def load(ganesha):
    return Load(ganesha)


def answered(calls):
    return sorted(call["xid"] for call in calls if call["outcome"] == "answered")


@contextmanager
def tracing(load, folder, *options):
    """A tracer whose standard output is a pipe. `said()` is its standard error so far."""
    log = folder / "stderr"
    with open(log, "w") as stderr, background(RPCSCOPE, "trace", "-p", load.pid, *options, stderr=stderr,
                                              stdout=subprocess.PIPE) as tracer:
        tracer.said = log.read_text
        wait_until(lambda: "Tracing " in tracer.said(), "rpcscope to attach")
        yield tracer


def check_report(path, calls):
    report = json.loads(path.read_text())
    check_outputs(report, [])
    assert (report["totals"]["answered"], report["quality"]["lost_events"]) == (calls, 0)


def lines_lacking(tracer):
    return int(re.search(r"standard output lacks (\d+) lines", tracer.said())[1])


def overfill(load, tracer):
    xids = []
    while "lines are being dropped" not in tracer.said():
        assert len(xids) < QUEUE_BYTES / 100
        xids += load.run(5000, tracer)
    return xids


def test_stopped_for_5_seconds(load):
    with Tracer(load.pid) as roomy, Tracer(load.pid, "--buffer-size", "512K") as cramped:
        def run_gently():
            xids = []
            for _ in range(10):
                xids += load.run(4, cramped.process)
            return xids

        before = run_gently()
        for trace in (roomy, cramped):
            trace.process.send_signal(signal.SIGSTOP)
            wait_until(lambda: set(observe.thread_states(trace.process.pid).values()) == {"T"}, "it to stop")
        started = time.monotonic_ns()
        during = load.run(4000)
        load_ns = time.monotonic_ns() - started
        scenarios.hold(max(0, 5 - load_ns / 1e9))
        for trace in (roomy, cramped):
            trace.process.send_signal(signal.SIGCONT)
            catch_up(trace.process.pid)
            wait_until(lambda: is_window_open(trace.process.pid), "the next window")
        after = run_gently()

    assert (answered(roomy.calls), roomy.report["quality"]["lost_events"]) == (before + during + after, 0)
    # The tracer's own delay is in no call's time.
    assert max(call["total_ns"] for call in roomy.calls if during[0] <= call["xid"] <= during[-1]) <= load_ns
    assert cramped.report["quality"]["lost_events"] > 0 and "lost" in cramped.summary
    assert set(before + after) <= set(answered(cramped.calls)) < set(before + during + after)
    assert len(cramped.calls) == len(set(answered(cramped.calls)))


def test_an_exit_whose_record_was_lost_still_ends_the_trace(ganesha):
    with Tracer(ganesha.pid, "--buffer-size", "4K") as trace:
        trace.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: set(observe.thread_states(trace.process.pid).values()) == {"T"}, "it to stop")
        ganesha.connect().pipeline([nfs.null() for _ in range(1000)])
        ganesha.process.kill()
        ganesha.process.wait()
        trace.process.send_signal(signal.SIGCONT)
        trace.wait()
    assert trace.report["quality"]["lost_events"] > 0


def test_nohup_keeps_a_trace_alive_through_a_hang_up(ganesha):
    with Tracer(ganesha.pid, wrapper=["nohup"]) as trace:
        trace.process.send_signal(signal.SIGHUP)
        status = Path(f"/proc/{trace.process.pid}/status").read_text()
        assert int(status.partition("SigIgn:")[2].split()[0], 16) >> (signal.SIGHUP - 1) & 1
        ganesha.connect().call(nfs.null())
    assert len(trace.calls) == 1


def test_a_blocked_pipe_costs_whole_lines_and_recovers(load, tmp_path):
    report = tmp_path / "report"
    with ThreadPoolExecutor() as pool, tracing(load, tmp_path, "--calls", "-", "--json", report) as tracer:
        xids = overfill(load, tracer)
        queued = tracer.stdout.read(QUEUE_BYTES * 3 // 4)
        rest = pool.submit(tracer.stdout.read)
        later = load.run(1000, tracer)
        tracer.send_signal(signal.SIGINT)
        assert tracer.wait(PATIENCE) == 1
        calls = [json.loads(line) for line in (queued + rest.result()).splitlines()]

    check_report(report, len(xids + later))
    assert len(set(answered(calls))) == len(calls) == len(xids + later) - lines_lacking(tracer)
    assert set(later) <= set(answered(calls))


def test_one_signal_ends_a_trace_whose_pipe_is_never_read(load, tmp_path):
    report = tmp_path / "report"
    with tracing(load, tmp_path, "--calls", "-", "--json", report) as tracer:
        load.run(2000, tracer)
        tracer.send_signal(signal.SIGTERM)
        assert tracer.wait(PATIENCE) == 1
        text = tracer.stdout.read().decode()

    check_report(report, 2000)
    *whole, torn = text.split("\n")
    assert len([json.loads(line) for line in whole]) + lines_lacking(tracer) == 2000
    # Only a line that a pipe cannot take in one piece can be cut.
    assert torn == "" or len(torn) % 4096 == 0


def test_a_trace_that_ends_by_itself_waits_for_its_reader(ganesha, load, tmp_path):
    with tracing(load, tmp_path, "--calls", "-") as tracer:
        xids = load.run(2000, tracer)
        ganesha.process.kill()
        wait_until(lambda: "waiting for standard output" in tracer.said(), "rpcscope to wait")
        assert answered(map(json.loads, tracer.stdout)) == xids
        assert tracer.wait(PATIENCE) == 0


def test_standard_error_on_the_blocked_pipe_holds_up_nothing(load, tmp_path):
    report = tmp_path / "report"
    with background(RPCSCOPE, "trace", "-p", load.pid, "--calls", "-", "--json", report,
                    stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as tracer:
        assert tracer.stdout.readline().startswith(b"Tracing ")
        load.run(50_000, tracer)
        tracer.send_signal(signal.SIGINT)
        wait_until(report.exists, "the report")
        wait_until(lambda: tracer.send_signal(signal.SIGINT) or tracer.poll(), "more signals to end rpcscope")
        assert tracer.returncode in (1, -signal.SIGINT)

    check_report(report, 50_000)


def test_report_waits_for_its_reader_and_loses_nothing(load, tmp_path):
    recording = tmp_path / "recording"
    with tracing(load, tmp_path, "--record", recording, "--calls", "-") as tracer:
        xids = overfill(load, tracer)
        tracer.send_signal(signal.SIGINT)
        tracer.stdout.read()
    with background(RPCSCOPE, "report", recording, "--calls", "-", stdout=subprocess.PIPE) as replay:
        wait_until(lambda: "pipe_write" in Path(f"/proc/{replay.pid}/stack").read_text(), "the pipe to fill")
        assert answered(map(json.loads, replay.stdout)) == xids
        assert replay.wait(PATIENCE) == 0


def test_a_closed_pipe_costs_only_that_output(load, tmp_path):
    report = tmp_path / "report"
    with tracing(load, tmp_path, "--calls", "-", "--json", report) as tracer:
        tracer.stdout.close()
        load.run(100, tracer)
        wait_until(lambda: "warning: cannot write standard output" in tracer.said(), "the warning")
        load.run(100, tracer)
        tracer.send_signal(signal.SIGINT)
        assert tracer.wait(PATIENCE) == 1

    check_report(report, 200)
    assert "rpcscope: cannot write standard output: Broken pipe\nhint: " in tracer.said()


def test_a_trace_ends_when_its_only_output_is_closed(load, tmp_path):
    with tracing(load, tmp_path, "--calls", "-") as tracer:
        tracer.stdout.close()
        load.run(100)
        assert tracer.wait(PATIENCE) == 1
    load.run(100)
    assert "Broken pipe" in tracer.said()


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "small"
    folder.mkdir()
    run("mount", "--no-mtab", "-t", "tmpfs", "-o", "size=1m", "small", folder)
    yield folder
    run("umount", "--no-mtab", folder)


def test_a_full_disk_costs_only_the_output_that_filled_it(load, tmp_path, small_disk):
    calls, report = small_disk / "calls", small_disk / "report"
    calls.write_text("earlier")
    with tracing(load, tmp_path, "--calls", calls, "--json", report) as tracer:
        load.run(5000, tracer)
        wait_until(lambda: "No space left on device" in tracer.said(), "the warning")
        load.run(1000, tracer)
        tracer.send_signal(signal.SIGINT)
        assert b"GETATTR" in tracer.stdout.read()
        assert tracer.wait(PATIENCE) == 1

    check_report(report, 6000)
    assert (calls.read_text(), sorted(os.listdir(small_disk))) == ("earlier", ["calls", "report"])
    assert f"rpcscope: cannot write '{calls}': No space left on device\nhint: " in tracer.said()


def test_kill_9_leaves_nothing_in_the_kernel(load, tmp_path):
    with ThreadPoolExecutor() as pool, tracing(load, tmp_path, "--profile") as tracer:
        objects = bpf_objects(tracer.pid)
        assert {kind for kind, _ in objects} == {"prog", "map", "link"}
        assert all(exists(*one) for one in objects)
        load.run(1000, tracer)
        busy = pool.submit(load.run, 10_000)
        wait_until(lambda: load.answered > 1000, "the load to be under way")
        tracer.kill()
        busy.result()

    wait_until(lambda: not any(exists(*one) for one in objects), "the kernel to free the tracer's objects")
    load.run(1000)


def test_two_tracers_see_the_same_calls_and_one_outlives_the_other(load):
    with Tracer(load.pid) as first:
        with Tracer(load.pid) as second:
            shared = load.run(4000, first.process)
        alone = load.run(1000, first.process)

    assert (answered(first.calls), answered(second.calls)) == (shared + alone, shared)
    keys = ("peer", "procedure", "status", "request_bytes", "reply_bytes", "resends")
    seen = [{call["xid"]: [call[key] for key in keys] for call in trace.calls if call["xid"] <= shared[-1]}
            for trace in (first, second)]
    assert seen[0] == seen[1]


def test_target_killed_while_it_works_on_a_call_and_reads_another():
    with Fixture() as server, Tracer(server.pid) as trace:
        client, blocked, partial = server.connect(), Call(Plant.GATE), Call(payload=bytes(1000))
        (done,) = server.exchange(client, Call())
        server.feed(server.connect(), record(partial.message)[:800])
        client.send(blocked.message)
        server.command("await-gate")
        server.wait_until_idle()
        blocked_ns = scenarios.hold(0.2)
        os.kill(server.pid, signal.SIGKILL)
        trace.wait()

    assert {call["xid"]: call["outcome"] for call in trace.calls} == {done.xid: "answered",
                                                                      blocked.xid: "unanswered"}
    assert phase(trace.one(xid=blocked.xid), "wait") >= 0.9 * blocked_ns
    assert trace.report["in_flight"] == trace.report["blocked_threads"] == []


def test_ganesha_killed_while_it_sends(ganesha):
    writer = ganesha.connect()
    file = nfs.create_file(writer, ganesha.mount(), "file")
    nfs.succeeded(writer.call(nfs.write(file, bytes(1 << 20))))
    reads = [nfs.read(file, 1 << 20) for _ in range(12)]
    with Tracer(ganesha.pid) as trace:
        reader = ganesha.connect(receive_buffer=65536)
        reader.send(*reads)
        observe.wait_until_read(reader)
        observe.settle(ganesha.pid)
        ganesha.process.kill()
        trace.wait()

    # The socket still delivers what it had taken, and those calls alone were answered.
    received = []
    with pytest.raises(ConnectionResetError):
        while True:
            received.append(xid_of(reader.receive()))
    assert answered(trace.select(procedure="READ")) == sorted(received)
    unanswered = {call["xid"] for call in trace.select(outcome="unanswered")}
    assert unanswered == set(map(xid_of, reads)) - set(received) != set()

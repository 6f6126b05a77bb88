"""Tracing in windows, under overload and under --budget: estimates are marked, and nothing is invented."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from labs import causes, nfs, observe, tracer_state
from labs.fast_server import FastServer
from labs.fixture import Call, Fixture, Plant
from labs.ganesha import VFS
from labs.load import repeating
from labs.outputs import validate
from labs.process import wait_until
from labs.replay import Replay
from labs.scenarios import convoy, hold
from labs.serve import Serve
from labs.tracer import Tracer

# No machine can trace a busy server in this, so the first window is also the last that is paid for.
NO_ROOM = "0.001%"


@contextmanager
def stopped(process):
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: set(observe.thread_states(process.pid).values()) == {"T"}, "it to stop")
    yield
    process.send_signal(signal.SIGCONT)


def wait_for_window(process, is_open):
    wait_until(lambda: tracer_state.is_window_open(process.pid) == is_open,
               f"the window to {'open' if is_open else 'close'}")


def test_overload_sheds_windows_counts_their_calls_and_says_so_everywhere(tmp_path, hooks):
    rounds, calls = 4, 50_000
    files = {kind: tmp_path / kind for kind in ("record", "html", "svg", "perfetto", "interval-json")}
    outputs = [word for kind, path in files.items() for word in (f"--{kind}", path)]
    with FastServer() as server, Tracer(server.pid, "--buffer-size", "256K", *outputs) as trace:
        for _ in range(rounds):
            with stopped(trace.process):
                server.make_calls(calls)
            wait_for_window(trace.process, True)

    totals, quality = trace.report["totals"], trace.report["quality"]
    assert totals["estimated_calls"] == pytest.approx(rounds * calls, rel=0.01)
    assert 0 < totals["answered"] == totals["calls"] == len(trace.calls) < calls
    assert 0 < quality["coverage"] < 1 and quality["lost_events"] > 0
    for text in (trace.summary, *(files[kind].read_text() for kind in ("html", "svg", "perfetto"))):
        assert "of the time was traced" in " ".join(text.split())
    intervals = [json.loads(line) for line in files["interval-json"].read_text().splitlines()]
    for interval in intervals:
        validate(interval, "interval")
    assert any("coverage" in interval and "estimated_calls" in interval for interval in intervals)
    replayed = Replay(files["record"]).report
    assert (replayed["totals"], replayed["quality"]["coverage"]) == (totals, quality["coverage"])


def test_a_backlog_that_fits_the_ring_is_put_in_order(ganesha):
    """One thread reads a call, another answers it, and far more follows than the tracer holds for sorting."""
    messages = [nfs.null() for _ in range(2000)]
    rounds, connections = 8, 4

    def send_them_anew():
        with ganesha.connect() as client:
            client.pipeline(messages)

    with Tracer(ganesha.pid, "--buffer-size", "256M", "--slower-than", "1h") as trace:
        with stopped(trace.process), ThreadPoolExecutor(connections) as pool:
            for done in [pool.submit(send_them_anew) for _ in range(rounds * connections)]:
                done.result()

    totals = trace.report["totals"]
    assert totals["calls"] == totals["answered"] == len(messages) * rounds * connections
    assert totals["resends"] == trace.report["quality"]["unmatched_replies"] == 0


def test_a_budget_that_fits_changes_nothing(ganesha):
    with Tracer(ganesha.pid, "--budget", "100") as trace:
        ganesha.connect().pipeline([nfs.null() for _ in range(500)])

    assert trace.report["totals"]["answered"] == 500
    assert "estimated_calls" not in trace.report["totals"] and "coverage" not in trace.report["quality"]


def test_between_windows_the_busy_probes_are_detached_and_the_calls_estimated(hooks):
    calls = 60_000
    with FastServer() as server, Tracer(server.pid, "--budget", "1%") as trace:
        def links():
            return sum(kind == "link" for kind, _ in tracer_state.bpf_objects(trace.process.pid))

        attached = links()
        with repeating(lambda: server.make_calls(calls, per_second=30_000, connections=1, depth=1)):
            wait_until(lambda: links() <= attached - 6, "the probes to be detached")

    totals = trace.report["totals"]
    assert totals["estimated_calls"] == pytest.approx(calls, rel=0.05)
    assert totals["calls"] == totals["answered"] < 0.8 * calls and trace.report["quality"]["lost_events"] == 0


@contextmanager
def busy_between_windows(process, client, make_call):
    with repeating(lambda: client.call(make_call())):
        wait_for_window(process, False)
        yield


def write_to_a_frozen_disk(server, seconds):
    client = server.connect()
    handle = nfs.create_file(client, server.mount(VFS), "file")

    def stall():
        with server.frozen():
            client.send(nfs.write(handle, b"data"))
            hold(seconds)
        client.receive()
    return stall


def test_a_stall_that_begins_between_windows_is_diagnosed(ganesha_on_disk):
    server = ganesha_on_disk
    stall = write_to_a_frozen_disk(server, 1)
    with Tracer(server.pid, "--budget", NO_ROOM) as trace:
        with busy_between_windows(trace.process, server.connect(), nfs.null):
            stall()

    assert causes.leading(trace, "slow_storage")["evidence"]["time_ns"] > 0.4e9
    assert not trace.select(procedure="WRITE")


def test_a_convoy_that_begins_between_windows_leads_to_its_root(ganesha_on_disk):
    server = ganesha_on_disk
    with Tracer(server.pid, "--budget", NO_ROOM) as trace:
        with busy_between_windows(trace.process, server.connect(), nfs.null):
            convoy(server, seconds=1)

    assert "renameat" in causes.leading(trace, "slow_storage")["summary"], causes.listing(trace)


def test_a_server_that_stops_reading_between_windows_is_found_out(ganesha):
    with Tracer(ganesha.pid, "--budget", NO_ROOM) as trace:
        with busy_between_windows(trace.process, ganesha.connect(), nfs.null), ganesha.stopped():
            wait_for_window(trace.process, True)
            hold(1)

    causes.only_root(trace, "server_stalled")


@pytest.mark.parametrize("plant, name, function", [(Plant.SPIN, "cpu_bound", "plant_cpu"),
                                                   (Plant.SLEEP, "slow_wait", "plant_sleep")])
def test_a_slow_handler_between_windows_is_named(plant, name, function):
    with Fixture() as server, Tracer(server.pid, "--budget", NO_ROOM) as trace:
        client = server.connect()
        server.exchange(client, Call())
        with busy_between_windows(trace.process, server.connect(), lambda: Call().message):
            server.exchange(client, Call(plant, 1500))

    assert function in causes.root(trace, name)["summary"], causes.listing(trace)


def test_the_flight_recorder_saves_such_a_stall_and_the_metrics_own_up(ganesha_on_disk, tmp_path):
    server = ganesha_on_disk
    stall = write_to_a_frozen_disk(server, 1.2)
    with Serve("-p", server.pid, "--budget", NO_ROOM, "--capture-over", "1s",
               "--capture-dir", tmp_path) as serve:
        with busy_between_windows(serve.process, server.connect(), nfs.null):
            stall()
            metrics = serve.wait_for(1, "captures_saved_total")

    assert metrics.sum("untraced_seconds_total") > 0
    assert metrics.sum("estimated_calls_total") > metrics.sum("calls_total") > 0
    (capture,) = tmp_path.glob("*.rec")
    assert Replay(capture).report["findings"][0]["id"] == "slow_storage"

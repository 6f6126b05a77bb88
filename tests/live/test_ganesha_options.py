"""Targets, filters, outputs, and the ways in which a trace ends."""

import json
import signal
import subprocess

import pytest

from labs import libnfs, nested, nfs, nfs4, observe, scenarios
from labs.ganesha import MEM
from labs.outputs import validate
from labs.paths import RPCSCOPE
from labs.process import PATIENCE, run
from labs.rpc import xid_of
from labs.tracer import Tracer


@pytest.mark.parametrize("options, kept", [
    (["--peer", "127.0.0.2"], ["null"]),
    (["--peer", "127.0.1.0/24"], ["getattr", "v4-getattr"]),
    (["--peer", "::1"], ["lookup"]),
    (["--procedure", "lookup"], ["lookup"]),
    (["--procedure", "GetAttr"], ["getattr", "v4-getattr"]),
    (["--procedure", "getattr", "--peer", "127.0.1.2"], ["v4-getattr"]),
], ids=" ".join)
def test_filters_restrict_every_figure(ganesha, options, kept):
    root = ganesha.mount()
    calls = {
        "null": ("127.0.0.2", nfs.null()),
        "getattr": ("127.0.1.1", nfs.getattr_(root)),
        "v4-getattr": ("127.0.1.2", nfs4.compound(0, nfs4.putrootfh(), nfs4.getattr_())),
        "lookup": ("::1", nfs.lookup(root, "absent")),
    }
    with Tracer(ganesha.pid, *options) as trace:
        for source, message in calls.values():
            ganesha.connect(host="::1" if ":" in source else "127.0.0.1", source=source).call(message)

    assert sorted(call["xid"] for call in trace.calls) == [xid_of(calls[name][1]) for name in kept]
    assert sorted(peer["address"] for peer in trace.report["peers"]) == [calls[name][0] for name in kept]
    assert trace.report["totals"]["calls"] == len(kept)
    assert sum(row["calls"] for row in trace.report["procedures"]) == len(kept)


def test_slower_than_restricts_only_the_lists_of_calls(ganesha):
    slow = nfs.null()
    with Tracer(ganesha.pid, "--slower-than", "200ms") as trace:
        client = ganesha.connect()
        for _ in range(20):
            client.call(nfs.null())
        with ganesha.stopped():
            client.send(slow)
            scenarios.hold(0.25)
        client.receive()

    assert trace.report["totals"]["calls"] == 21
    for calls in (trace.calls, trace.report["slowest"]):
        assert xid_of(slow) in [call["xid"] for call in calls]
        assert all(call["total_ns"] >= 200_000_000 for call in calls)


@pytest.mark.parametrize("duration, nanoseconds", [("1", 10**9), ("300ms", 3 * 10**8)])
def test_a_duration_ends_the_trace(ganesha, duration, nanoseconds):
    with Tracer(ganesha.pid, "-d", duration) as trace:
        trace.wait()

    assert trace.report["duration_ns"] >= nanoseconds


def test_sigterm_ends_the_trace_with_complete_outputs(ganesha):
    with Tracer(ganesha.pid) as trace:
        ganesha.connect().call(nfs.null())
        trace.stop(signal.SIGTERM)

    assert trace.one()["outcome"] == "answered"


def test_sigint_ends_a_background_job_that_inherits_it_ignored(ganesha):
    with Tracer(ganesha.pid, wrapper=["env", "--ignore-signal=INT"]) as trace:
        ganesha.connect().call(nfs.null())

    assert trace.one()["outcome"] == "answered"


def test_the_exit_of_the_last_target_ends_the_trace(ganesha):
    with Tracer([ganesha.rpcbind.pid, ganesha.pid]) as trace:
        ganesha.rpcbind.kill()
        ganesha.rpcbind.wait()
        scenarios.hold(0.3)  # time for a tracer to end too early
        ganesha.connect().call(nfs.null())
        observe.settle(ganesha.pid)
        ganesha.process.kill()
        ganesha.process.wait()
        trace.wait()

    assert trace.one()["outcome"] == "answered"


@pytest.mark.parametrize("status", [0, 7])
def test_with_a_target_a_command_sets_the_length_and_the_status(ganesha, status):
    script = f'nfs-ls "$1" >/dev/null && exit {status}'
    with Tracer(ganesha.pid, "--", "sh", "-c", script, "sh", libnfs.url(MEM), status=status) as trace:
        trace.wait()

    assert {(call["role"], call["pid"]) for call in trace.calls} == {("server", ganesha.pid)}
    assert trace.select(procedure="MNT", status="MNT3_OK")


def test_without_a_target_a_command_and_its_children_are_traced(ganesha):
    with Tracer([], "--", "sh", "-c", 'nfs-ls "$1" >/dev/null; exit', "sh", libnfs.url(MEM)) as trace:
        trace.wait()

    assert {call["role"] for call in trace.calls} == {trace.report["totals"]["role"]} == {"client"}
    assert trace.one(procedure="MNT")["status"] == "MNT3_OK"
    assert trace.one(procedure="READDIRPLUS")["peer"] == "127.0.0.1:2049"


def test_json_on_standard_output_replaces_the_summary(ganesha):
    validate(json.loads(run(RPCSCOPE, "trace", "-p", ganesha.pid, "-d", "100ms", "--json", "-")), "report")


def test_file_names_and_data_reach_no_output(ganesha):
    with Tracer(ganesha.pid) as trace:
        client = ganesha.connect()
        client.call(nfs.write(nfs.create_file(client, ganesha.mount(), "confidential"), b"confidential"))

    assert trace.one(procedure="WRITE")["status"] == "NFS3_OK"
    assert "confidential" not in json.dumps([trace.report, trace.calls, trace.summary, trace.stderr])


def test_finding_targets_by_name():
    """In a pid namespace, so that the machine's own servers cannot be found."""
    unshare = ["unshare", "--pid", "--mount-proc", "--kill-child"]
    subprocess.run(unshare + nested.pytest_command("nested/discovery.py"), check=True, timeout=5 * PATIENCE)

"""Tracing a client's own calls, CPU samples, and latency by the number of calls in flight."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from labs import afs, libnfs
from labs.capture import Capture, wire_calls
from labs.contention import has_frames
from labs.fixture import BINARY, Call, Fixture, Plant
from labs.ganesha import MEM, MOUNT_PORT, NFS_PORT, RPCBIND_PORT
from labs.outputs import phase
from labs.process import PATIENCE, background, wait_until
from labs.tracer import Tracer

NTIRPC_CLIENT = BINARY.with_name("ntirpc_client")


def trace_command(*command):
    with Tracer([], "--", *command) as trace:
        trace.wait()
    assert trace.report["totals"]["role"] == "client"
    for miss in ("lost_events", "unmatched_replies", "uncertain_calls", "resyncs"):
        assert trace.report["quality"][miss] == 0, miss
    return trace


@pytest.mark.parametrize("command, nfs_procedure", [
    pytest.param(lambda: ["rpcinfo", "-t", "127.0.0.1", "nfs", 3], "NULL", id="libtirpc-tcp"),
    pytest.param(lambda: ["rpcinfo", "-u", "127.0.0.1", "nfs", 3], "NULL", id="libtirpc-udp"),
    pytest.param(lambda: [NTIRPC_CLIENT, NFS_PORT, 50], "NULL", id="ntirpc"),
    pytest.param(lambda: ["nfs-ls", libnfs.url(MEM)], "READDIRPLUS", id="libnfs-v3"),
    pytest.param(lambda: ["nfs-ls", libnfs.url(MEM, 4)], "COMPOUND", id="libnfs-v4"),
    pytest.param(lambda: ["sh", "-c", "for _ in 1 2 3; do rpcinfo -t 127.0.0.1 nfs 3; done"], "NULL",
                 id="children"),
])
def test_a_commands_calls_are_those_on_the_wire(ganesha, tmp_path, command, nfs_procedure):
    # Each of these runs for a few milliseconds, unless the machine is busy.
    with Capture(tmp_path / "pcap") as capture:
        trace = trace_command(*command())

    wire = wire_calls(capture.path, [NFS_PORT, MOUNT_PORT, RPCBIND_PORT])
    assert (sorted((call["transport"], int(call["local"].rpartition(":")[2]), call["xid"],
                    call["program_number"], call["procedure_number"]) for call in trace.calls)
            == sorted((call.transport, call.client_port, call.xid, call.program, call.procedure)
                      for call in wire))
    assert {(call["role"], call["outcome"]) for call in trace.calls} == {("client", "answered")}
    assert trace.select(program="nfs", procedure=nfs_procedure, peer=f"127.0.0.1:{NFS_PORT}")


def test_vos():
    with afs.Cell() as cell:
        trace = trace_command(*cell.root.enter, "vos", "listvol", afs.SERVER, "a", "-noauth")

    assert "root.cell" in trace.summary, "vos did not list the volume"
    call = trace.one(program="afsvol", procedure="ListVolumes")
    assert (call["role"], call["protocol"], call["outcome"]) == ("client", "rx", "answered")
    assert call["peer"] == f"{afs.SERVER}:{afs.VOLSERVER_PORT}"
    assert trace.select(role="server") == []


def test_a_brief_clients_lock_and_frames_are_named_after_it_has_exited(ganesha):
    trace = trace_command(NTIRPC_CLIENT, NFS_PORT, 1, "contend")

    assert trace.one(procedure="NULL")["outcome"] == "answered"
    (lock,) = [lock for lock in trace.report["locks"] if lock["name"] == "tally_lock"]
    assert has_frames(lock["waiters"][0]["stack"], "libntirpc", "tally_reply", "pthread_mutex_lock"), lock
    assert has_frames(lock["holders"][0]["stack"], "main", "make_calls"), lock


@contextmanager
def waiting_client(calls):
    """The ntirpc client, loaded but not yet started."""
    with background(NTIRPC_CLIENT, NFS_PORT, calls, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        wait_until(lambda: f"({NTIRPC_CLIENT.name}) S" in Path(f"/proc/{client.pid}/stat").read_text(),
                   "the client to wait for its input")
        yield client


def make_calls(client):
    """Starts the client, and returns the XIDs once it has made every call."""
    client.stdin.close()
    return sorted(map(int, client.stdout.readline().split()))


def test_client_and_server_each_have_a_record_of_every_call(ganesha):
    with waiting_client(1000) as client, Tracer([client.pid, ganesha.pid]) as trace:
        xids = make_calls(client)
        assert client.wait(PATIENCE) == 0

    assert len(set(xids)) == 1000
    made, served = ({call["xid"]: call for call in trace.select(role=role, pid=pid, outcome="answered")}
                    for role, pid in (("client", client.pid), ("server", ganesha.pid)))
    assert sorted(made) == sorted(served) == xids and len(trace.calls) == 2000
    for xid in xids:
        assert (made[xid]["local"], made[xid]["peer"]) == (served[xid]["peer"], served[xid]["local"])
        assert made[xid]["start"] <= served[xid]["start"]
    assert (trace.report["totals"]["role"], trace.report["totals"]["calls"]) == ("server", 1000)


def samples(rows, *functions):
    return sum(row["samples"] for row in rows if has_frames(row["stack"], *functions))


def test_profile_of_a_deep_pipeline_is_in_ntirpcs_timer_tree(ganesha):
    # The tree takes one deadline a millisecond, so each call tries those of all the calls outstanding.
    with waiting_client(6000) as client, Tracer([client.pid, ganesha.pid], "--profile") as trace:
        with ganesha.stopped():
            make_calls(client)
        assert client.wait(PATIENCE) == 0

    assert len(trace.select(role="client", outcome="answered")) == 6000
    rows = [row for row in trace.report["profile"]["stacks"] if row["pid"] == client.pid]
    assert samples(rows, "make_calls", "clnt_req_callback", "opr_rbtree_insert") > samples(rows) / 2, rows[:5]
    assert "opr_rbtree_insert" in trace.summary


def test_profile_keeps_a_procedures_frames_apart_from_other_work():
    with Fixture() as server, Tracer(server.pid, "--profile") as trace:
        [call] = server.exchange(server.connect(), Call(Plant.SPIN, 600))
        outside = server.command("spin 600")
        inside = server.measured(call)["planted"]

    profile = trace.report["profile"]
    assert profile["period_ns"] == pytest.approx(1e9 / 99, rel=0.01)
    assert profile["samples"] == samples(profile["stacks"])
    procedure = trace.one(xid=call.xid)["procedure"]
    for name, caller, planted in ((procedure, "Service::serve", inside), (None, "main", outside)):
        rows = [row for row in profile["stacks"] if row["procedure"] == name]
        assert samples(rows, caller, "plant_cpu") == samples(profile["stacks"], caller, "plant_cpu")
        assert samples(rows, caller, "plant_cpu") * profile["period_ns"] >= planted["cpu_ns"] / 2, profile


def test_concurrency_table_shows_the_phase_that_grows():
    depth, sleep_ms = 64, 5
    # One thread reads one call at a time, so the rest wait in the socket.
    with Fixture(exact_reads=True) as server, Tracer(server.pid) as trace:
        client = server.connect()
        for _ in range(20):
            server.exchange(client, Call(Plant.SLEEP, sleep_ms))
        for _ in range(2):
            server.exchange(client, *(Call(Plant.SLEEP, sleep_ms) for _ in range(depth)))

    rows = trace.report["concurrency"]
    assert sum(row["calls"] for row in rows) == 20 + 2 * depth
    assert all(row["min_in_flight"] <= row["max_in_flight"] and row["calls_per_second"] > 0 for row in rows)
    assert all(lower["max_in_flight"] < higher["min_in_flight"] for lower, higher in zip(rows, rows[1:]))
    shallow, deep = rows[0], rows[-1]
    assert shallow["min_in_flight"] <= 1 <= shallow["max_in_flight"] and shallow["calls"] >= 20
    assert depth / 4 < deep["min_in_flight"] <= depth
    assert deep["latency_ns"]["p50"] >= depth / 4 * sleep_ms * 1_000_000
    assert deep["latency_ns"]["p50"] > shallow["latency_ns"]["p50"]
    assert max(deep["phases_ns"], key=deep["phases_ns"].get) == "socket_queue"
    assert phase(deep, "socket_queue") / deep["calls"] > phase(shallow, "socket_queue") / shallow["calls"]

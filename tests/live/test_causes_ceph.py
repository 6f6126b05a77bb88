"""Ganesha on a real CephFS, whose library talks to the daemons on threads of its own."""

import json

import pytest

from labs import causes, ceph, load, nfs, scheduling
from labs.causes import says
from labs.ceph_scenarios import creates, new_name, stalled, writes
from labs.contention import has_frames
from labs.outputs import check_between
from labs.rpc import xid_of
from labs.scenarios import clock, hold
from labs.tracer import Tracer


@pytest.fixture(scope="module")
def cluster():
    with ceph.Cluster() as running:
        yield running


@pytest.fixture(scope="module")
def server(cluster):
    with cluster.ganesha() as running:
        yield running


def favoured(cluster, server):
    return scheduling.favoured(server.pid, *cluster.pids.values())


def test_a_file_has_its_export_and_the_inode_that_the_server_states(server):
    client = server.connect()
    file = nfs.create_file(client, server.mount(ceph.EXPORT), new_name())
    with Tracer(server.pid, "--paths") as trace:
        inode = nfs.file_id(client, file)
    [row] = trace.report["files"]
    assert (row["export"], row["inode"], row.get("path")) == (3, inode, None)


def test_healthy_cluster_has_no_finding_and_its_idle_threads_are_not_locks(cluster, server):
    client, root = server.connect(), server.mount(ceph.EXPORT)
    with Tracer(server.pid) as trace, favoured(cluster, server), load.bystanders(server):
        for _ in range(30):
            file = nfs.create_file(client, root, new_name())
            for call in (nfs.write(file, bytes(4096)), nfs.read(file, 4096), nfs.getattr_(file)):
                nfs.succeeded(client.call(call))
            hold(0.04)

    assert len(trace.select(procedure="WRITE", outcome="answered")) == 30
    assert trace.report["findings"] == [], causes.listing(trace)
    # The logger's own mutex can be contended for a moment. The condition variable that it idles on cannot.
    for lock in trace.report["locks"]:
        if lock["kind"] not in ("mutex", "allocator"):
            assert not any(has_frames(waiter["stack"], "Log::entry") for waiter in lock["waiters"]), lock


@pytest.mark.parametrize("daemon, make_calls, procedure", [
    pytest.param("osd", writes, "WRITE", id="osd"),
    pytest.param("mds", creates, "CREATE", id="mds"),
])
def test_stalled_daemon_is_named(cluster, server, daemon, make_calls, procedure):
    calls = make_calls(server)
    with Tracer(server.pid) as trace, favoured(cluster, server), load.bystanders(server):
        elapsed = clock()
        with stalled(cluster, daemon, server, calls):
            stalled_ns = hold(0.8)
        most_ns = elapsed()

    found = causes.only_root(trace, "slow_downstream")
    named = {name for name, address in ceph.ADDRESSES.items() if says(found, address)}
    assert named == {daemon} and procedure in found["summary"], found
    assert load.BYSTANDER not in json.dumps(found)
    for call in calls:
        check_between(trace.one(xid=xid_of(call)), "downstream", stalled_ns, most_ns)


def test_calls_that_queue_behind_one_at_the_mds_have_the_same_root(cluster, server):
    with Tracer(server.pid) as trace, favoured(cluster, server):
        with stalled(cluster, "mds", server, creates(server, 6)):
            stalled_ns = hold(0.8)

    found = causes.only_root(trace, "slow_downstream")
    assert says(found, ceph.ADDRESSES["mds"]), found
    assert found["evidence"]["time_ns"] >= 6 * 0.9 * stalled_ns


def test_hang_that_began_before_the_trace(cluster, server):
    calls = writes(server)
    with stalled(cluster, "osd", server, calls):
        trace = causes.watch(server.pid)

    found = causes.only_root(trace, "stuck_call", "slow_downstream")
    assert "libcephfs" in found["summary"], found
    workers = [thread for thread in trace.report["blocked_threads"]
               if has_frames(thread["stack"], "libganesha_nfsd", "libcephfs")]
    assert len(workers) == len(calls), trace.report["blocked_threads"]
    assert all(thread["began_before_trace"] for thread in workers)

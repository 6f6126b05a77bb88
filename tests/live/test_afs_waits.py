"""Where a fileserver with few threads makes its calls wait."""

import pytest

from labs import afs, afs_observe
from labs.afs_checks import (ABORT_DELAY_NS, ABORT_THRESHOLD, address, check_issued, peer_row, served,
                             trace_throttled_abort)
from labs.afs_client import Client, create_file, issue
from labs.afs_scenarios import reader_behind_stalled_writer
from labs.outputs import check_between, phase
from labs.scenarios import hold
from labs.tracer import Tracer

MIB = 1 << 20


@pytest.fixture(scope="module")
def cell(request):
    kind = getattr(request, "param", "demand-attach")
    with afs.Cell(demand_attach=kind == "demand-attach", fileserver_options=["-p", 6]) as running:
        running.file = create_file("file", MIB)
        yield running


def share(calls, name):
    return sum(phase(call, name) for call in calls) / sum(call["total_ns"] for call in calls)


def test_many_clients_wait_for_few_threads(cell):
    before = afs_observe.counters(cell)
    with Tracer(cell.pid) as trace:
        issue("fetch", cell.file, bytes=MIB // 4, calls=16, source=afs.OTHER_CLIENT)
        issued = issue("fetch", cell.file, bytes=MIB // 4, calls=4, threads=32)

    assert afs_observe.counters(cell)["waited"] - before["waited"] >= 32, "the pool was not exhausted"
    check_issued(trace, issued)
    alone, crowd = served(trace, afs.OTHER_CLIENT), served(trace)
    # Six threads can serve no more than a fifth of 32 calls at a time.
    assert share(crowd, "worker_queue") > max(0.5, share(alone, "worker_queue"))
    assert share(crowd, "unattributed") < 0.05
    assert share(alone + crowd, "unattributed") < 0.05


def test_reader_behind_a_stalled_writer_waits_for_a_lock(cell):
    file = create_file("contended")
    with Tracer(cell.pid) as trace:
        issued, held_ns = reader_behind_stalled_writer(cell, file, MIB)

    check_between(trace.one(procedure="StoreData64"), "receive", held_ns,
                  max(call.duration_ns for call in issued))
    # The reader's call was running for all that time, but began by identifying its client.
    stat = trace.one(procedure="FetchStatus")
    assert phase(stat, "lock") >= held_ns / 2, stat
    assert trace.report["locks"][0]["call_wait_ns"] >= held_ns / 2


def test_writer_stalled_by_a_dead_clients_callback_names_that_client(cell):
    file = create_file("shared")
    issue("stat", file, source=afs.OTHER_CLIENT, keep_callbacks=True)
    with Tracer(cell.pid) as trace:
        issue("store", file, bytes=100)

    store = trace.one(procedure="StoreData64")
    breaks = trace.select(role="client", procedure="CallBack", parent=store["id"])
    assert {address(call["peer"]) for call in breaks} == {afs.OTHER_CLIENT}
    assert "answered" not in {call["outcome"] for call in breaks}
    assert phase(store, "downstream") >= 500_000_000, store
    longest = max((wait for wait in store["waits"] if wait["phase"] == "downstream"),
                  key=lambda wait: wait["wait_ns"])
    assert longest["awaited"]["id"] in [call["id"] for call in breaks]
    assert address(longest["awaited"]["peer"]) == afs.OTHER_CLIENT
    assert (longest["awaited"]["program"], longest["awaited"]["procedure"]) == ("rxafscb", "CallBack")


def test_throttled_abort_is_wait(cell):
    trace, issued = trace_throttled_abort(cell)

    check_issued(trace, issued)
    aborted = [call for call in served(trace) if call["outcome"] == "aborted"]
    assert [call["rx"]["abort_throttled"] for call in aborted] == [False] * ABORT_THRESHOLD + [True]
    check_between(aborted[-1], "wait", ABORT_DELAY_NS, max(call.duration_ns for call in issued))
    assert peer_row(trace)["throttled_aborts"] == 1


@pytest.mark.parametrize("command, procedure, name", [
    ("store", "StoreData64", "receive"),
    ("fetch", "FetchData64", "send"),
])
def test_client_that_falls_silent_owes_the_next_packet(cell, command, procedure, name):
    file = create_file(f"silent-{command}", MIB)
    with Tracer(cell.pid) as trace, Client(command, file, bytes=MIB, stop_after=MIB // 2) as client:
        with client.paused():
            silent_ns = hold(0.5)
            trace.stop()
        issued = client.finish()

    call = trace.one(procedure=procedure)
    assert (call["outcome"], call["rx"]["owed_by"]) == ("open", "client")
    check_between(call, name, silent_ns, max(made.duration_ns for made in issued))
    assert call["id"] in [line["id"] for line in trace.report["in_flight"]]


# Last, so that the cell is replaced only once.
@pytest.mark.parametrize("cell", ["classic"], indirect=True)
def test_many_clients_wait_for_few_threads_of_the_classic_fileserver(cell):
    test_many_clients_wait_for_few_threads(cell)

"""The calls in a trace of a whole cell are the ones that its clients issued."""

import math
from collections import Counter

import pytest

from labs import afs, nfs, rx, rx_capture
from labs.afs_checks import check_issued, served
from labs.afs_client import create_file, issue
from labs.capture import Capture
from labs.outputs import phase
from labs.process import LabError
from labs.tracer import Tracer

SIZE = 200_000
AFSIO_BYTES_PER_CALL = 65536


@pytest.fixture(scope="module", params=["demand-attach", "classic"])
def cell(request):
    with afs.Cell(demand_attach=request.param == "demand-attach") as running:
        running.file = create_file("file", SIZE)
        yield running


def from_tools(trace):
    """The calls served, except those that one daemon made to another."""
    daemons = {f"{afs.SERVER}:{port}" for port in afs.PORTS}
    return [call for call in trace.select(role="server") if call["peer"] not in daemons]


def test_tools_against_all_four_daemons(cell, tmp_path):
    with Tracer(cell.pids.values()) as trace, Capture(tmp_path / "pcap") as capture:
        assert len(cell.run("afsio", "read", "-file", "file")) == SIZE
        cell.run("vos", "listpart", afs.SERVER, "-noauth")
        cell.run("vos", "listvldb", "root.cell", "-noauth")
        cell.run("pts", "listmax", "-noauth")
        cell.run("pts", "examine", "system:anyuser", "-noauth")

    calls = from_tools(trace)
    assert sorted(map(rx.Identity.of, calls)) == sorted(rx_capture.calls_from_clients(capture.path))
    assert {call["outcome"] for call in calls} == {"answered"}
    daemons = {"rxafs": "fileserver", "afsvol": "volserver", "vl": "vlserver", "pr": "ptserver"}
    assert {(call["program"], call["pid"]) for call in calls} == {
        (program, cell.pids[daemon]) for program, daemon in daemons.items()}
    names = rx_capture.procedures_by_tshark(capture.path)
    assert [call["procedure"].lower() for call in calls] == [
        names[call["rx"]["cid"], call["rx"]["call"]] for call in calls]
    # One more fetches the directory.
    assert len(trace.select(procedure="FetchData")) == math.ceil(SIZE / AFSIO_BYTES_PER_CALL) + 1


def test_32_threads(cell):
    with Tracer(cell.pids.values()) as trace:
        issued = issue("stat", cell.file, threads=32, calls=20)
        issued += issue("fetch", cell.file, threads=32, calls=2, bytes=20_000)
        issued += issue("store", cell.file, threads=32, bytes=SIZE)

    # A call that drew VBUSY was made again, and the trace must have both.
    assert Counter(call.procedure for call in issued if call.code == 0) == {
        "FetchStatus": 640, "FetchData64": 64, "StoreData64": 32, "GiveUpAllCallBacks": 3}
    check_issued(trace, issued)
    for call in trace.select(procedure="StoreData64", outcome="answered"):
        assert call["object"] == str(afs.VOLUME)
        assert SIZE < call["request_bytes"] < SIZE + 1000
    for call in trace.select(procedure="FetchData64", outcome="answered"):
        assert call["object"] == str(afs.VOLUME)
        assert 20_000 < call["reply_bytes"] < 21_000


@pytest.mark.parametrize("level", ["clear", "auth", "crypt"])
def test_rxkad(cell, level):
    with Tracer(cell.pid, *([] if level == "clear" else ["--uprobes"])) as trace:
        issued = issue("fetch", cell.file, bytes=SIZE, rxkad=level)

    check_issued(trace, issued)
    fetch = served(trace)[0]
    assert fetch["object"] == str(afs.VOLUME)
    assert fetch["reply_bytes"] > SIZE
    assert phase(fetch, "cpu") > 0
    assert phase(fetch, "unattributed") < fetch["total_ns"] / 2, fetch


def test_rxdebug_makes_no_calls(cell):
    with Tracer(cell.pids.values()) as trace:
        for port in afs.PORTS:
            cell.run("rxdebug", afs.SERVER, port, "-rxstats", "-allconnections", "-peers")
            cell.run("rxdebug", afs.SERVER, port, "-version")
        issued = issue("stat", cell.file)

    check_issued(trace, issued)
    assert len(from_tools(trace)) == len(issued)


def test_abort_codes_are_named(cell):
    with Tracer(cell.pids.values()) as trace:
        issued = issue("stat", f"{afs.VOLUME}.998.998", may_fail=True) + issue("stat", "5.1.1", may_fail=True)
        with pytest.raises(LabError, match="no such entry"):
            cell.run("vos", "listvldb", "absent", "-noauth")
        with pytest.raises(LabError, match="doesn't exist"):
            cell.run("pts", "examine", "4242", "-noauth")

    check_issued(trace, issued)
    aborted = [call for call in from_tools(trace) if call["outcome"] == "aborted"]
    assert {call["status"] for call in aborted} == {"VNOVNODE", "VNOVOL", "VL_NOENT", "PRNOENT"}
    assert trace.one(status="VNOVOL")["object"] == "5"
    assert trace.report["totals"]["aborted"] == len(trace.select(role="server", outcome="aborted"))


def test_calls_made_while_serving_one_are_linked_to_it(cell):
    with Tracer(cell.pid) as trace:
        issue("stat", cell.file)

    # The fileserver asks a new client who it is, and the ptserver which groups its address is in.
    parent = trace.one(role="server", procedure="FetchStatus")
    nested = trace.select(role="client", parent=parent["id"])
    assert {call["program"] for call in nested} == {"rxafscb", "pr"}
    callbacks = [call for call in nested if call["program"] == "rxafscb"]
    assert [call["procedure"] for call in callbacks] == ["TellMeAboutYourself", "InitCallBackState3"]
    assert {(call["peer"], call["outcome"]) for call in callbacks} == {(parent["peer"], "answered")}
    assert phase(parent, "downstream") <= sum(call["total_ns"] for call in nested)


def test_nfs_beside_afs(cell, ganesha):
    root = ganesha.mount()
    with Tracer([ganesha.pid, *cell.pids.values()]) as trace:
        connections = [ganesha.connect("tcp"), ganesha.connect("udp")]
        issued = []
        for connection in connections:
            connection.call(nfs.getattr_(root))
            issued += issue("fetch", cell.file, bytes=SIZE)

    check_issued(trace, issued)
    assert [(call["pid"], call["transport"], call["procedure"], call["status"])
            for call in trace.select(protocol="oncrpc")] == [
        (ganesha.pid, transport, "GETATTR", "NFS3_OK") for transport in ("tcp", "udp")]

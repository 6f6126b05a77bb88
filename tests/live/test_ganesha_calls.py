"""What rpcscope says of Ganesha's calls, against tshark and against what the client sent."""

import os
import socket
from datetime import datetime, timezone
from functools import partial

import pytest

from labs import libnfs, nfs, nfs4, rpc, scenarios
from labs.capture import Capture, WireCall, wire_calls
from labs.ganesha import MEM, MOUNT_PORT, NFS_PORT, RPCBIND_PORT, Ganesha
from labs.outputs import phase
from labs.process import PATIENCE
from labs.rpc import xid_of
from labs.tracer import Tracer

ROUNDS = 25


def use_v3(server, _, transport, host):
    mountd, client = server.connect(transport, host, port=MOUNT_PORT), server.connect(transport, host)
    mountd.call(nfs.mount("/not-exported"))
    root = nfs.succeeded(mountd.call(nfs.mount(MEM))).opaque()
    for _ in range(ROUNDS):
        file = nfs.create_file(client, root, "file")
        for call in (nfs.write(file, bytes(4096)), nfs.read(file, 4096), nfs.lookup(root, "absent"),
                     nfs.mkdir(root, "folder"), nfs.rename(root, "file", "renamed"),
                     nfs.remove(root, "renamed"), nfs.getattr_(b"not a handle")):
            client.call(call)
        client.pipeline([nfs.null(), *(nfs.getattr_(root) for _ in range(8))])


def use_v4(server, _, minor_version):
    client = server.connect()
    nfs.create_file(client, server.mount(), "file")
    compound = nfs4.Session(client).compound if minor_version else partial(nfs4.compound, 0)
    for _ in range(ROUNDS):
        for operations in ([nfs4.mkdir("folder")], [nfs4.mkdir("folder")], [nfs4.remove("folder")],
                           [nfs4.lookup("absent")], [nfs4.lookup("file"), nfs4.write(bytes(4096))],
                           [nfs4.lookup("file"), nfs4.read(4096)]):
            client.call(compound(*nfs4.walk(MEM), *operations, nfs4.getattr_()))


def use_libnfs(_, folder, version):
    original = folder / "original"
    original.write_bytes(os.urandom(200_000))
    for number in range(5):
        libnfs.upload(original, f"{MEM}/{number}")
        libnfs.download(f"{MEM}/{number}", folder / f"copy-{number}", version)
        assert str(number) in libnfs.list_directory(MEM, version)


V3_STATUSES = {"SUCCESS", "MNT3_OK", "NFS3_OK", "NFS3ERR_NOENT", "NFS3ERR_EXIST", "NFS3ERR_BADHANDLE"}
V4_STATUSES = {"NFS4_OK", "NFS4ERR_EXIST", "NFS4ERR_NOENT"}
WORKLOADS = {
    "v3-tcp": (partial(use_v3, transport="tcp", host="127.0.0.1"), V3_STATUSES),
    "v3-udp": (partial(use_v3, transport="udp", host="127.0.0.1"), V3_STATUSES),
    "v3-tcp-ipv6": (partial(use_v3, transport="tcp", host="::1"), V3_STATUSES),
    "v3-udp-ipv6": (partial(use_v3, transport="udp", host="::1"), V3_STATUSES),
    "v4.0": (partial(use_v4, minor_version=0), V4_STATUSES),
    "v4.1": (partial(use_v4, minor_version=1), V4_STATUSES),
    "libnfs-v3": (partial(use_libnfs, version=3), {"NFS3_OK"}),
    "libnfs-v4": (partial(use_libnfs, version=4), {"NFS4_OK"}),
}


def as_on_the_wire(call):
    return WireCall(call["transport"], int(call["peer"].rpartition(":")[2]), call["xid"],
                    call["program_number"], call["version"], call["procedure_number"], call["procedure"],
                    call.get("status"))


@pytest.mark.parametrize("workload, statuses", WORKLOADS.values(), ids=WORKLOADS)
def test_calls_equal_tsharks(ganesha, tmp_path, workload, statuses):
    with Capture(tmp_path / "run.pcap") as capture, Tracer([ganesha.pid, ganesha.rpcbind.pid]) as trace:
        workload(ganesha, tmp_path)

    expected = wire_calls(capture.path, [NFS_PORT, MOUNT_PORT, RPCBIND_PORT])
    assert statuses <= {call.status for call in expected}
    assert sorted(map(as_on_the_wire, trace.calls)) == sorted(expected)
    totals = trace.report["totals"]
    assert (totals["calls"], totals["answered"], totals["resends"]) == (len(expected), len(expected), 0)
    assert totals["errors"] == sum(not call.status.endswith(("_OK", "SUCCESS")) for call in expected)
    assert phase(totals, "unattributed") < 0.05 * sum(call["total_ns"] for call in trace.calls)
    assert trace.report["quality"]["lost_events"] == 0


@pytest.mark.parametrize("transport", ["tcp", "udp"])
@pytest.mark.parametrize("host, local", [("127.0.0.1", "127.0.0.1:2049"), ("::1", "[::1]:2049")])
def test_a_call_is_described(ganesha, transport, host, local):
    message = nfs.getattr_(ganesha.mount(), uid=1234)
    with Tracer(ganesha.pid) as trace:
        client = ganesha.connect(transport, host)
        sent = datetime.now(timezone.utc)
        reply = client.call(message)
        received = datetime.now(timezone.utc)

    call = trace.one()
    expected = dict(role="server", pid=ganesha.pid, protocol="oncrpc", transport=transport, local=local,
                    peer=client.address, xid=xid_of(message), uid=1234, program="nfs", version=3,
                    procedure="GETATTR", outcome="answered", status="NFS3_OK", resends=0,
                    request_bytes=len(message), reply_bytes=len(reply))
    assert {key: call.get(key) for key in expected} == expected
    assert sent.timestamp() - 0.01 < datetime.fromisoformat(call["start"]).timestamp() < received.timestamp()
    assert [peer["address"] for peer in trace.report["peers"]] == [host]
    assert "GETATTR" in trace.summary and host in trace.summary


def test_a_compound_is_named_by_its_main_operation(ganesha):
    client = ganesha.connect()
    nfs.create_file(client, ganesha.mount(), "file")
    folder, file = (nfs4.putfh(nfs4.handle_of(client, path)) for path in (MEM, f"{MEM}/file"))
    session = nfs4.Session(client)
    messages = {
        "WRITE": session.compound(file, nfs4.write(b"data"), nfs4.getattr_()),
        "READ": session.compound(file, nfs4.read(4)),
        "GETATTR": session.compound(file, nfs4.getattr_()),
        "LOOKUP": session.compound(folder, nfs4.lookup("file"), nfs4.getfh(), nfs4.getattr_()),
        "CREATE": nfs4.compound(0, folder, nfs4.mkdir("folder"), nfs4.getattr_()),
        "SEQUENCE": session.compound(),
    }
    with Tracer(ganesha.pid) as trace:
        client = ganesha.connect()
        for message in messages.values():
            nfs.succeeded(client.call(message))

    calls = {name: trace.one(xid=xid_of(message)) for name, message in messages.items()}
    assert [call["operation"] for call in calls.values()] == list(messages)
    assert calls["WRITE"]["operations"] == ["SEQUENCE", "PUTFH", "WRITE", "GETATTR"]
    assert calls["WRITE"]["object"] == calls["READ"]["object"] != calls["CREATE"]["object"]


@pytest.mark.parametrize("numbers, program, procedure, status", [
    ((400123, 1, 7), "400123", "7", "PROG_UNAVAIL"),
    ((nfs.NFS_PROGRAM, 3, 99), "nfs", "99", "PROC_UNAVAIL"),
    ((nfs.NFS_PROGRAM, 2, 0), "nfs", "NULL", "PROG_MISMATCH"),
])
def test_a_refused_call_is_an_error(ganesha, numbers, program, procedure, status):
    with Tracer(ganesha.pid) as trace:
        ganesha.connect().call(rpc.call_message(1, *numbers))

    call = trace.one(xid=1)
    assert (call["program"], call["procedure"], call["status"]) == (program, procedure, status)
    assert trace.report["totals"]["errors"] == 1


def test_a_callback_is_a_call_that_the_server_made():
    with Ganesha(delegations=True) as server, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        port = listener.getsockname()[1]
        with Tracer(server.pid) as trace:
            client = server.connect()
            confirm = nfs4.offer_callbacks(client, port)
            client.send(confirm)
            with listener.accept()[0] as callbacks:
                xid = xid_of(callbacks.recv(4096)[4:])
                delay_ns = scenarios.hold(0.1)
                callbacks.sendall(rpc.record(rpc.reply_message(xid)))
                nfs.succeeded(client.receive())

    callback = trace.one(role="client")
    assert (callback["program"], callback["procedure_number"], callback["xid"]) == ("nfs_cb", 0, xid)
    assert (callback["peer"], callback["outcome"]) == (f"127.0.0.1:{port}", "answered")
    assert callback["total_ns"] >= delay_ns
    assert phase(trace.one(xid=xid_of(confirm)), "downstream") >= 0.9 * delay_ns
    assert (trace.report["totals"]["role"], trace.report["totals"]["calls"]) == ("server", 2)


def test_only_the_target_is_traced(ganesha):
    ping = rpc.call_message(1, rpc.RPCBIND_PROGRAM, 4, 0)
    with Tracer(ganesha.rpcbind.pid) as trace:
        for transport in ("tcp", "udp"):
            ganesha.connect(transport).call(nfs.null())
            ganesha.connect(transport, port=RPCBIND_PORT).call(ping)

    assert [(call["pid"], call["xid"]) for call in trace.calls] == [(ganesha.rpcbind.pid, 1)] * 2

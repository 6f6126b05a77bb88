"""A call that a Ganesha passes on to its back end."""

from labs import nfs, nfs4, rpc
from labs.ganesha import NFS_PORT
from labs.ganesha_proxy import BACK_END, PROXIED, PROXY_PORT, proxy_for
from labs.outputs import phase
from labs.process import run, wait_until
from labs.scenarios import hold
from labs.tracer import Tracer


def back_end_has_unread_bytes():
    rows = run("ss", "-Htn", f"sport = :{NFS_PORT}").splitlines()
    return any(int(row.split()[1]) for row in rows)


def test_wait_for_the_back_end_is_downstream(ganesha):
    with proxy_for(ganesha) as proxy:
        client = ganesha.connect(port=PROXY_PORT)
        request = nfs4.compound(0, nfs4.putfh(nfs4.handle_of(client, PROXIED)), nfs4.mkdir("new"))
        with Tracer(proxy) as trace:
            with ganesha.stopped():
                client.send(request)
                wait_until(back_end_has_unread_bytes, "the proxy to pass the call on")
                stopped_ns = hold(0.3)
            nfs.succeeded(client.receive())

    parent = trace.one(role="server", xid=rpc.xid_of(request))
    nested = trace.select(role="client", parent=parent["id"])
    assert "CREATE" in [call["operation"] for call in nested], trace.calls
    assert {(call["peer"], call["outcome"]) for call in nested} == {(f"{BACK_END}:{NFS_PORT}", "answered")}
    assert phase(parent, "downstream") >= 0.9 * stopped_ns, parent

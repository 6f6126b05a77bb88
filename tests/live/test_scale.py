"""Counts are exact within the limits of docs/limits.md. Past them memory is flat, and the loss is told."""

import ipaddress
import resource
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from labs import nfs, rpc
from labs.contention import has_frames, longest_wait, thread_named
from labs.fixture import Call, Fixture, Plant, receive_replies
from labs.ganesha import Ganesha
from labs.paths import BUILD, SOURCE
from labs.process import PATIENCE, background, run, wait_until
from labs.scenarios import hold
from labs.tracer import Tracer
from labs.tracer_state import catch_up, peak_memory_mib

OPEN_CALLS = 114_688
PEER_ROWS = 4096
NAMELESS_PROCEDURE_ROWS = 256
LOSSES = ("lost_events", "evicted_calls", "uncertain_calls", "unconfirmed_calls", "unreadable_buffers",
          "unmatched_replies", "table_overflows")
# Events wait 100 ms to be sorted, so how many are held at once depends on the machine's pace.
SLACK_MIB = 24
BATCH = 10_000
IP_PKTINFO = 8
FIRST_STRANGER = int(ipaddress.ip_address("127.1.0.0"))
# As in the hoarder.
PROGRAM = 0x20000F19
KEEP, FORGET, ANSWER = 1, 2, 3


@pytest.fixture(autouse=True)
def many_descriptors():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def paced(trace, items, batch):
    """Yields the items in batches whose events fit the ring buffer, and lets the tracer read each."""
    for start in range(0, len(items), batch):
        yield items[start:start + batch]
        catch_up(trace.process.pid)


def peak(trace, when):
    mib = peak_memory_mib(trace.process.pid)
    print(f"peak memory {when}: {mib:.0f} MiB")
    return mib


def losses(trace):
    return {key: trace.report["quality"][key] for key in LOSSES if trace.report["quality"][key]}


def call_on_each(trace, clients):
    """Returns who made which call."""
    made = set()
    for batch in paced(trace, clients, 250):
        messages = [nfs.null() for _ in batch]
        for client, message in zip(batch, messages):
            client.send(message)
        for client, message in zip(batch, messages):
            assert client.receive() == rpc.reply_message(rpc.xid_of(message))
            made.add((client.address, rpc.xid_of(message), "answered"))
    return made


def test_5000_connections_with_room_for_them_and_without():
    with (Ganesha(core_options="RPC_Max_Connections = 6000;") as server, Tracer(server.pid) as roomy,
          Tracer(server.pid, "--max-connections", "500") as cramped):
        clients = [server.connect() for batch in paced(roomy, range(5000), 250) for _ in batch]
        made = call_on_each(roomy, clients)
        catch_up(cramped.process.pid)
        made |= call_on_each(roomy, clients)
        peak(roomy, "with 5,000 connections")

    for trace in (roomy, cramped):
        assert {(call["peer"], call["xid"], call["outcome"]) for call in trace.calls} == made
        assert trace.report["totals"]["calls"] == 10_000
        assert losses(trace) == {}
    assert roomy.report["quality"]["resyncs"] == 0
    assert cramped.report["quality"]["resyncs"] > 0


def test_1000_threads_behind_one_lock():
    with Fixture() as server, Tracer(server.pid) as trace:
        clients, greetings = [server.connect() for _ in range(1000)], [Call() for _ in range(1000)]
        for batch in paced(trace, list(zip(clients, greetings)), 100):
            for client, call in batch:
                assert client.call(call.message) == call.reply
        server.command("start-reaper")
        reaper = thread_named(server.pid, "reaper")
        visits = [Call(Plant.VISIT_LOCK) for _ in clients]
        for client, call in zip(clients, visits):
            client.send(call.message)
        sent = sum(len(rpc.record(call.message)) for call in greetings + visits)
        wait_until(lambda: server.command("journal")["bytes_read"] == sent, "the fixture to read")
        server.wait_until_idle()
        hold(0.01)  # longer than --min-wait
        server.command("release")
        for client, call in zip(clients, visits):
            receive_replies(client, [call])
        catch_up(trace.process.pid)
        peak(trace, "with 1,000 threads")

    assert (trace.report["totals"]["answered"], losses(trace)) == (2000, {})
    waiting = trace.select(procedure_number=Plant.VISIT_LOCK)
    assert len({longest_wait(call)["tid"] for call in waiting}) == 1000
    lock = trace.report["locks"][0]
    assert (lock["name"], lock["calls_delayed"], lock["still_waiting"]) == ("stats_lock", 1000, 0)
    assert has_frames(lock["waiters"][0]["stack"], "Service::serve_inline", "count_request"), lock
    assert lock["holders"][0]["thread"]["tid"] == reaper


@contextmanager
def hoarder(*arguments):
    script = SOURCE / "tests/scale/hoarder.py"
    with background(sys.executable, script, *arguments, stdout=subprocess.PIPE) as server:
        server.port = int(server.stdout.readline())
        yield server


def order(client, procedure, count=0):
    """The hoarder answers this call at once, so by then it has read all those before it."""
    message = rpc.call_message(rpc.next_xid(), PROGRAM, 1, procedure, rpc.u32(count))
    client.send(message)
    replies = [client.receive() for _ in range(count + 1)]
    assert replies[-1] == rpc.reply_message(rpc.xid_of(message))
    return [rpc.xid_of(reply) for reply in replies[:-1]]


def hoard(trace, client, count, procedure=KEEP):
    """Sends calls that get no reply for now, and returns their XIDs."""
    record = rpc.record(rpc.call_message(0, PROGRAM, 1, procedure, rpc.u32(0)))
    xids = [rpc.next_xid() for _ in range(count)]
    for batch in paced(trace, xids, BATCH):
        client.socket.sendall(b"".join(record[:4] + rpc.u32(xid) + record[8:] for xid in batch))
        order(client, ANSWER)
    return xids


def test_100000_calls_in_flight_are_all_matched_with_their_replies():
    with hoarder() as server, Tracer(server.pid) as trace, rpc.Connection(server.port) as client:
        xids = hoard(trace, client, 100_000)
        for batch in paced(trace, xids[::-1], BATCH):
            assert order(client, ANSWER, len(batch)) == batch
        peak(trace, "with 100,000 calls in flight")

    kept = trace.select(procedure_number=KEEP)
    assert [call["xid"] for call in kept if call["outcome"] == "answered"] == xids[::-1]
    totals = trace.report["totals"]
    assert (totals["calls"], totals["resends"]) == (100_000 + 2 * 100_000 // BATCH, 0)
    assert totals["answered"] == totals["calls"]
    # Those are calls that the concurrency figures left out.
    assert set(losses(trace)) <= {"table_overflows"}


def test_a_million_calls_that_are_never_answered():
    with hoarder() as server, Tracer(server.pid) as trace, rpc.Connection(server.port) as client:
        hoard(trace, client, 500_000, FORGET)
        early = peak(trace, "after 500,000 unanswered calls")
        latest = hoard(trace, client, 500_000, FORGET)[-OPEN_CALLS // 2:]
        late = peak(trace, "after 1,000,000")

    assert late < early + SLACK_MIB
    totals, lost = trace.report["totals"], losses(trace)
    assert (totals["answered"], totals["calls"]) == (1_000_000 // BATCH, len(trace.calls))
    assert totals["open"] <= OPEN_CALLS
    assert totals["open"] + totals["unanswered"] + lost["evicted_calls"] == 1_000_000
    assert set(lost) <= {"evicted_calls", "table_overflows"}
    assert set(latest) <= {call["xid"] for call in trace.calls}
    assert "open calls dropped" in " ".join(trace.summary.split())


def call_from_strangers(trace, server, numbers):
    """Each number makes one call, from an address and for a procedure of its own."""
    call = rpc.call_message(0, PROGRAM, 1, 0)
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(PATIENCE)
        for batch in paced(trace, numbers, BATCH):
            # No more at once than the server's socket can hold.
            for start in range(0, len(batch), 100):
                for number in batch[start:start + 100]:
                    source = (socket.IPPROTO_IP, IP_PKTINFO, rpc.u32(0, FIRST_STRANGER + number, 0))
                    parts = [rpc.u32(number), call[4:20], rpc.u32(1 + number), call[24:]]
                    client.sendmsg(parts, [source], 0, ("127.0.0.1", server.port))
                for number in batch[start:start + 100]:
                    assert client.recv(512)[:4] == number.to_bytes(4, "big")


def test_ever_more_peers_and_invented_procedures():
    with hoarder("udp") as server, Tracer(server.pid, "--slower-than", "1h") as trace:
        call_from_strangers(trace, server, range(10_000))
        peak(trace, "after 10,000 peers and procedures")
        # The memory of answered calls has to fill up too.
        call_from_strangers(trace, server, range(10_000, 150_000))
        early = peak(trace, "after 150,000")
        call_from_strangers(trace, server, range(150_000, 300_000))
        late = peak(trace, "after 300,000")

    assert late < early + SLACK_MIB
    assert trace.report["totals"]["calls"] == trace.report["totals"]["answered"] == 300_000
    peers = [str(ipaddress.ip_address(FIRST_STRANGER + number)) for number in range(PEER_ROWS)]
    procedures = [str(1 + number) for number in range(NAMELESS_PROCEDURE_ROWS)]
    for table, key, kept in (("peers", "address", peers), ("procedures", "procedure", procedures)):
        rows = {row[key]: row["calls"] for row in trace.report[table]}
        assert rows == dict.fromkeys(kept, 1) | {"other": 300_000 - len(kept)}
    assert set(losses(trace)) == {"table_overflows"}


def test_the_html_report_of_a_million_calls_is_under_3_mb():
    assert "[  PASSED  ] 1 test." in run(BUILD / "tests/scale/html_size_test")

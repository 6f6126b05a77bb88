"""Resends against rxdebug's counter, and stalls against a capture of the same run."""

from contextlib import ExitStack, contextmanager, nullcontext

import pytest

from labs import afs, afs_loss, afs_observe, rx, rx_capture
from labs.afs_checks import check_issued, peer_row, served
from labs.afs_client import Client, create_file, issue
from labs.capture import Capture
from labs.firewall import dropping
from labs.outputs import phase
from labs.process import wait_until
from labs.scenarios import hold
from labs.tracer import Tracer

MIB = 1 << 20
# Rx's retransmit timer never fires sooner.
TIMER_NS = 200_000_000


@pytest.fixture(scope="module", params=["demand-attach", "classic"])
def cell(request):
    # Jumbograms are used only with a client that accepts them.
    with afs.Cell(demand_attach=request.param == "demand-attach", fileserver_options=["-jumbo"]) as running:
        running.file = create_file("file", 4 * MIB)
        yield running


@contextmanager
def counted_trace(cell):
    """A trace that also has `rxdebug_resends` and `rxdebug_first_copies`, by the fileserver's counters."""
    before = afs_observe.quiet_counters(cell)
    with Tracer(cell.pid) as trace:
        yield trace
        after = afs_observe.quiet_counters(cell)
        trace.rxdebug_resends = after["resends"] - before["resends"]
        trace.rxdebug_first_copies = after["data_sent"] - before["data_sent"]


def loss(match):
    return dropping(match) if match else nullcontext()


@pytest.mark.parametrize("match, size, jumbograms", [
    pytest.param(None, 4 * MIB, False, id="0%"),
    pytest.param(afs_loss.one_in(100), 4 * MIB, False, id="1%"),
    pytest.param(afs_loss.one_in(20), MIB // 2, False, id="5%"),
    pytest.param(None, 4 * MIB, True, id="0%-jumbograms"),
    pytest.param(afs_loss.one_in(100), 4 * MIB, True, id="1%-jumbograms"),
    pytest.param(afs_loss.one_in(20), MIB // 2, True, id="5%-jumbograms"),
])
def test_resends_equal_the_fileservers_counter(cell, tmp_path, match, size, jumbograms):
    with counted_trace(cell) as trace, Capture(tmp_path / "pcap") as capture, loss(match):
        issued = issue("fetch", cell.file, bytes=size, jumbograms=jumbograms)

    assert any(packet.parts > 1 for packet in rx_capture.read_packets(capture.path)) == jumbograms
    assert trace.rxdebug_resends > 0 or not match
    check_issued(trace, issued)
    assert trace.report["resends"]["rx_sent"] == trace.rxdebug_resends
    packets = trace.rxdebug_first_copies + trace.rxdebug_resends
    assert trace.report["rx_packets"]["sent"] == packets
    rate = f"{trace.rxdebug_resends} ({100 * trace.rxdebug_resends / packets:.1f}%) Rx packets to peers"
    assert rate in trace.summary or not match

    fetch = trace.one(procedure="FetchData64")
    resends = rx_capture.resends(capture.path, rx.Identity.of(fetch))
    assert fetch["rx"]["resends_sent"] == len(resends)
    needless = sum(not resend.necessary for resend in resends)
    doubtful = sum(resend.necessary and not resend.echoed for resend in resends)
    assert needless <= fetch["rx"]["resends_spurious"] <= needless + doubtful
    assert len(resends) <= peer_row(trace)["rx_sent"] <= trace.rxdebug_resends
    assert size < fetch["reply_bytes"] < size + 1000, "resent bytes count once"
    assert 0 < fetch["rtt_ns"]["min"] <= fetch["rtt_ns"]["mean"] <= fetch["rtt_ns"]["max"]


def check_stalls(trace, capture, procedure):
    fetch = served(trace)[0]
    assert (fetch["procedure"], fetch["outcome"]) == (procedure, "answered")
    resends = rx_capture.resends(capture.path, rx.Identity.of(fetch))
    gaps = [resend.gap_ns for resend in resends if resend.necessary]
    assert max(gaps) >= TIMER_NS, "the loss did not make the timer fire"
    assert phase(fetch, "retransmit") == pytest.approx(sum(gaps), rel=0.1), fetch


@pytest.mark.parametrize("matches, options, name", [
    pytest.param([], {}, "FetchData64", id="last-packet"),
    pytest.param([afs_loss.last_jumbograms(MIB // 2), afs_loss.one_in(20)], {"jumbograms": True},
                 "FetchData64", id="5%-jumbograms"),
    pytest.param([], {"rxkad": "crypt"}, "(encrypted)", id="encrypted"),
])
def test_stalls_match_the_gaps_in_a_capture(cell, tmp_path, matches, options, name):
    with (counted_trace(cell) as trace, Capture(tmp_path / "pcap") as capture,
          dropping(afs_loss.first(2, afs_loss.END_OF_REPLY), *matches)):
        issue("fetch", cell.file, bytes=MIB // 2, **options)

    check_stalls(trace, capture, name)


def test_outage_in_the_middle_of_a_fetch(cell, tmp_path):
    before = afs_observe.quiet_counters(cell)
    with counted_trace(cell) as trace, Capture(tmp_path / "pcap") as capture, ExitStack() as outage:
        outage.enter_context(dropping(afs_loss.replies_from(200)))
        with Client("fetch", cell.file, bytes=MIB // 2) as client:
            wait_until(lambda: afs_observe.counters(cell)["resends"] > before["resends"], "a resend")
            outage.close()
            client.finish()

    check_stalls(trace, capture, "FetchData64")


def test_clean_fetch_has_no_stalls(cell):
    with counted_trace(cell) as trace:
        issue("fetch", cell.file, bytes=4 * MIB)

    assert phase(trace.one(procedure="FetchData64"), "retransmit") == 0
    assert "packet_loss" not in [finding["id"] for finding in trace.report["findings"]]


def test_paused_client_is_send_and_not_loss(cell):
    with counted_trace(cell) as trace, ExitStack() as unheard:
        unheard.enter_context(dropping(afs_loss.acks_of_unread_packets(MIB)))
        with Client("fetch", cell.file, bytes=4 * MIB, stop_after=MIB) as client:
            with client.paused():
                unheard.close()
                trace.paused_ns = hold(2)
            client.finish()

    fetch = trace.one(procedure="FetchData64")
    assert trace.report["resends"]["rx_sent"] == trace.rxdebug_resends
    assert trace.report["resends"]["rx_spurious"] > 0
    assert phase(fetch, "retransmit") == 0, fetch
    assert phase(fetch, "send") >= 0.9 * trace.paused_ns, fetch
    assert "packet_loss" not in [finding["id"] for finding in trace.report["findings"]]


def test_store_under_loss_has_resends_received(cell):
    file = create_file("stored")
    with counted_trace(cell) as trace, dropping(afs_loss.one_in(50, afs_loss.LATER_CLIENT_DATA)):
        issued = issue("store", file, bytes=MIB)

    check_issued(trace, issued)
    store = trace.one(procedure="StoreData64")
    assert MIB < store["request_bytes"] < MIB + 1000
    assert 0 < store["rx"]["resends_received"] <= peer_row(trace)["rx_received"]
    assert peer_row(trace)["rx_received"] <= trace.report["resends"]["rx_received"]

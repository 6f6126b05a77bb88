"""The flame graph, the HTML report and the timeline of real traces, and what a browser makes of them."""

import json
from collections import defaultdict
from decimal import Decimal

import pytest

from labs import fixture, nfs, scenarios
from labs.browser import Browser
from labs.contention import stall_for
from labs.fixture import Call, Fixture, Plant
from labs.ganesha import Ganesha
from labs.process import run
from labs.tracer import Tracer

WAITERS = 8
ODD_THREAD = "<script>&\"']]>"
ODD_SYMBOL = "</script><script>alert(1)</script><img/src='odd.png'>"


def traced(pid, directory, *options):
    outputs = [f"--{kind}={directory}/trace.{kind}" for kind in ("folded", "svg", "html", "perfetto")]
    trace = Tracer(pid, *outputs, *options)
    trace.file = lambda kind: directory / f"trace.{kind}"
    return trace


@pytest.fixture(scope="module")
def browser():
    with Browser() as chromium:
        yield chromium


@pytest.fixture(scope="module")
def convoy(tmp_path_factory):
    with Ganesha(disk=True) as server, traced(server.pid, tmp_path_factory.mktemp("convoy")) as trace:
        client, root = server.connect(), server.mount()
        for _ in range(50):
            client.call(nfs.getattr_(root))
        trace.planted = scenarios.convoy(server, WAITERS)
    return trace


@pytest.fixture(scope="module")
def odd_names(tmp_path_factory):
    """The tail of a server whose threads, lock and function have names that look like markup."""
    directory = tmp_path_factory.mktemp("odd")
    symbols = [line.split()[-1] for line in run("nm", fixture.BINARY).splitlines()]
    chosen = [symbol for symbol in symbols if "stats_lock" in symbol or "count_request" in symbol]
    renames = [f"--redefine-sym={symbol}={ODD_SYMBOL}{number}" for number, symbol in enumerate(chosen)]
    run("objcopy", "--strip-debug", *renames, fixture.BINARY, directory / ODD_THREAD)
    with Fixture(launch=[directory / ODD_THREAD], lock="mutex") as server:
        with traced(server.pid, directory, "--slower-than", "100ms") as trace:
            stall_for(0.2, server, occupier=Call(Plant.OCCUPY_LOCK))
    return trace


def folded_lines(trace):
    lines = [line.rsplit(" ", 1) for line in trace.file("folded").read_text().splitlines()]
    return [(stack.split(";"), int(microseconds)) for stack, microseconds in lines]


def test_folded_widths_add_up_to_the_calls_time(convoy):
    lines = folded_lines(convoy)
    assert sum(time for _, time in lines) == (convoy.report["totals"]["total_ns"] + 500) // 1000
    lock = ["nfs", "LOOKUP", "lock", convoy.report["locks"][0]["name"]]
    waited = sum(time for stack, time in lines if stack[:4] == lock)
    assert waited * 1000 >= 0.9 * WAITERS * convoy.planted.blocked_ns


def test_slower_than_draws_the_tail_alone(odd_names):
    tail_ns = sum(call["total_ns"] for call in odd_names.calls)
    assert 0 < len(odd_names.calls) < odd_names.report["totals"]["calls"]
    assert sum(time for _, time in folded_lines(odd_names)) == (tail_ns + 500) // 1000


def timeline(trace):
    return json.loads(trace.file("perfetto").read_text(), parse_float=Decimal)["traceEvents"]


def test_timeline_has_every_call_tiled_by_its_phases(convoy):
    tracks = defaultdict(list)
    for event in timeline(convoy):
        if event.get("cat") == "call":
            tracks[event["tid"]].append((event, []))
        elif event.get("cat") == "phase":
            tracks[event["tid"]][-1][1].append(event)
    assert sum(map(len, tracks.values())) == len(convoy.calls)
    for track in tracks.values():
        clock = 0
        for call, phases in track:
            assert call["ts"] > clock
            clock, phases_ns = call["ts"], defaultdict(int)
            for phase in phases:
                assert phase["ts"] == clock
                clock += phase["dur"]
                phases_ns[phase["name"]] += phase["dur"] * 1000
            assert clock == call["ts"] + call["dur"]
            assert phases_ns == convoy.one(id=call["args"]["id"])["phases_ns"]


def test_timeline_has_an_arrow_from_the_holder_to_each_waiter(convoy):
    events = timeline(convoy)

    def xid_at(end):
        return next((event["args"]["xid"] for event in events if event.get("cat") == "call"
                     and event["tid"] == end["tid"] and 0 <= end["ts"] - event["ts"] < event["dur"]), None)

    starts = {event["id"]: event for event in events if event["ph"] == "s"}
    arrows = [(starts[event["id"]], event) for event in events if event["ph"] == "f"]
    assert all(start["ts"] <= finish["ts"] for start, finish in arrows)
    unblocked = {xid_at(finish) for start, finish in arrows if xid_at(start) == convoy.planted.rename}
    assert unblocked >= set(convoy.planted.lookups)


def frame_named(browser, name):
    return browser.find("#flame .frame")[browser.texts("#flame .frame text").index(name)]


@pytest.mark.parametrize("kind", ["svg", "html"])
def test_zoom_and_search(browser, convoy, kind):
    browser.open_cleanly(convoy.file(kind))
    root, rename, lookup = (frame_named(browser, name) for name in ("all calls", "RENAME", "LOOKUP"))
    assert rename.rect["width"] < root.rect["width"] / 2
    rename.click()
    assert rename.rect["width"] == pytest.approx(root.rect["width"], abs=1)
    assert not lookup.is_displayed()
    browser.find("#flame-reset")[0].click()
    assert lookup.is_displayed() and rename.rect["width"] < root.rect["width"] / 2

    browser.type_into("#flame-search", "lookup")
    assert "match" in lookup.get_attribute("class") and "match" not in rename.get_attribute("class")
    matching_ns = 1000 * sum(time for stack, time in folded_lines(convoy) if "lookup" in str(stack).lower())
    shown = float(browser.texts("#flame-matched")[0].split("%")[0])
    assert shown == pytest.approx(100 * matching_ns / convoy.report["totals"]["total_ns"], abs=0.1)
    assert (browser.messages(), browser.requests()) == ([], [])


def test_findings_come_first_and_tables_sort(browser, convoy):
    browser.open_cleanly(convoy.file("html"))
    assert "lock_convoy" in browser.texts("section")[0]
    counts = sorted(row["calls"] for row in convoy.report["procedures"])
    by_name, by_calls = browser.find("#procedures th button")[:2]
    for expected in (counts[::-1], counts):
        by_calls.click()
        assert [int(text) for text in browser.texts("#procedures td:nth-child(2)")] == expected
    by_name.click()
    names = browser.texts("#procedures td:first-child")
    assert names == sorted(names, key=str.lower)
    assert browser.messages() == []


def test_a_waiter_links_to_the_call_that_blocked_it(browser, convoy):
    browser.open_cleanly(convoy.file("html"))
    waiter, holder = (convoy.one(xid=xid)["id"] for xid in (convoy.planted.lookups[0], convoy.planted.rename))
    browser.driver.execute_script("for (const call of document.querySelectorAll('.call')) call.open = false")
    browser.find(f"#call-{waiter} > summary a")[0].click()
    assert [call.get_attribute("id") for call in browser.find(".call[open]")] == [f"call-{holder}"]


@pytest.mark.parametrize("kind, scripts", [("svg", 1), ("html", 2)])
def test_names_that_look_like_markup_stay_text(browser, odd_names, kind, scripts):
    browser.open_cleanly(odd_names.file(kind))
    assert (len(browser.find("script")), browser.find("img")) == (scripts, [])
    assert any(name.startswith(ODD_SYMBOL) for name in browser.texts("#flame .frame text"))
    assert ODD_THREAD in browser.texts(".title" if kind == "svg" else "#locks")[0]

"""What an operator can find on the HTML report and in the SVGs, by mouse, by keyboard and on paper."""

import math
import re
from collections import defaultdict

import pytest
from selenium.webdriver import Keys

from labs import afs, afs_loss, nfs, page, scenarios
from labs.afs_client import create_file, issue
from labs.browser import Browser
from labs.firewall import dropping
from labs.ganesha import VFS, Ganesha
from labs.page import headline, seconds_in, table
from labs.pcap_traffic import START_NS
from labs.replay import Replay, rpcscope
from labs.tracer import Tracer

LONG_NAME = "entry->content_lock in ~mdcache_get_parent_of_a_directory_chunk (mdcache_helpers.c:461)"


def drawn(directory, *arguments):
    replay = Replay(*arguments, "--html", directory / "page.html", "--svg", directory / "flame.svg")
    replay.html, replay.svg, replay.input = directory / "page.html", directory / "flame.svg", arguments[0]
    return replay


@pytest.fixture(scope="module")
def browser():
    with Browser() as chromium:
        yield chromium


@pytest.fixture(scope="module")
def convoy(tmp_path_factory):
    """With more files than their table shows without scrolling."""
    directory = tmp_path_factory.mktemp("convoy")
    with Ganesha(disk=True) as server, Tracer(server.pid, "--record", directory / "trace.rec"):
        client, root = server.connect(), server.mount(VFS)
        for number in range(20):
            client.call(nfs.getattr_(nfs.create_file(client, root, f"file{number}"), uid=1000))
        scenarios.convoy(server)
    return drawn(directory, directory / "trace.rec")


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    directory = tmp_path_factory.mktemp("capture")
    return drawn(directory, page.write_capture(directory / "calls.pcap"))


@pytest.fixture(scope="module")
def lossy(tmp_path_factory):
    """A new client's first read, which needs a callback and then stalls on the retransmit timer."""
    directory = tmp_path_factory.mktemp("lossy")
    with afs.Cell() as cell:
        fid = create_file("file", 1 << 18)
        with Tracer(cell.pid, "--record", directory / "trace.rec"):
            with dropping(afs_loss.first(2, afs_loss.END_OF_REPLY)):
                issue("fetch", fid, bytes=1 << 18, source=afs.OTHER_CLIENT)
    return drawn(directory, directory / "trace.rec")


def first_call(trace, procedure):
    return next(call for call in trace.calls if call["procedure"] == procedure)


def test_a_root_has_its_chain(browser, convoy):
    browser.open_cleanly(convoy.html)
    roots = [finding for finding in convoy.report["findings"] if "caused_by" not in finding]
    chains = browser.each(".chain", "Array.from(node.children, (link) => link.textContent)")
    assert len(chains) == len(roots)
    index = [root["id"] for root in roots].index("slow_storage")
    links = roots[index]["evidence"]["chain"]
    assert [link["kind"] for link in links][-2:] == ["lock", "storage"]
    for shown, link in zip(chains[index][1:], links, strict=True):
        assert link["name"] in shown
        assert seconds_in(shown.split()[-3]) == pytest.approx(link["time_ns"] / 1e9, rel=0.01)


def cited_ids(trace):
    return [call["id"] for finding in trace.report["findings"]
            for call in finding["evidence"].get("examples", [])]


def test_a_quick_call_that_a_finding_cites_is_on_the_page(browser, capture):
    browser.open_cleanly(capture.html)
    stale = first_call(capture, "GETATTR")
    assert stale["id"] in cited_ids(capture)
    assert browser.each(".finding a", "node.hash") == [f"#call-{id_}" for id_ in cited_ids(capture)]
    browser.find(f".finding a[href='#call-{stale['id']}']")[0].click()
    shown = browser.find(f"#call-{stale['id']}")[0].text
    assert "NFS3ERR_STALE" in shown and f"{stale['xid']:#010x}" in shown and "unattributed" in shown


def test_a_filter_keeps_the_cited_holder_and_the_lock_table_says_what_it_misses(browser, convoy, tmp_path):
    browser.open_cleanly(convoy.html)
    assert browser.find("#locks .caution") == []
    filtered, rename = drawn(tmp_path, convoy.input, "--procedure", "LOOKUP"), first_call(convoy, "RENAME")
    browser.open_cleanly(filtered.html)
    assert rename["id"] in cited_ids(filtered)
    assert all(browser.find(f"#call-{id_}") for id_ in cited_ids(filtered))
    assert re.search(f"RENAME.*filters.*{rename['xid']:#010x}", browser.texts(f"#call-{rename['id']}")[0])
    assert "filters apply only to Delay and Calls" in browser.find("#locks .caution")[0].text


def calls_of_every_cell(browser):
    """Each cell's tooltip and column, and the ids of the calls that a click on it shows."""
    return browser.each(".heat path", """{
        node.dispatchEvent(new MouseEvent("click", {bubbles: true}));
        const calls = document.querySelectorAll("#cell-calls > .call:has(.bar > i)");
        return [node.textContent, node.getBBox().x, Array.from(calls, (call) => Number(call.dataset.id))];
    }""")


def test_every_cell_leads_to_its_slowest_calls(browser, capture):
    browser.open_cleanly(capture.html)
    total_of = {call["id"]: call["total_ns"] for call in capture.calls}
    # Columns are a power of two of milliseconds wide, and rows a quarter of a decade high.
    width_ms = 2**math.ceil(math.log2(capture.report["duration_ns"] / 128e6))
    last_column = browser.each(".heat svg", "node.viewBox.baseVal.width")[0] - 1
    cells = defaultdict(list)
    for call in capture.calls:
        column = min((page.nanoseconds_of(call["start"]) - START_NS) // (width_ms * 10**6), last_column)
        cells[column, math.floor(4 * math.log10(call["total_ns"]) + 1e-9)].append(call["total_ns"])
    expected = [(column, len(totals), sorted(totals)[::-1][:3]) for (column, _), totals in cells.items()]
    shown = [(column, int(tooltip.split()[0]), [total_of[id_] for id_ in ids])
             for tooltip, column, ids in calls_of_every_cell(browser)]
    assert sorted(shown) == sorted(expected)
    assert browser.messages() == []


def test_blocked_by_names_only_a_wait_that_explains_the_call(browser, convoy, lossy):
    browser.open_cleanly(convoy.html)
    lookup, rename = first_call(convoy, "LOOKUP"), first_call(convoy, "RENAME")
    assert f"blocked by nfs3 RENAME #{rename['id']}" in browser.texts(f"#call-{lookup['id']} > summary")[0]

    browser.open_cleanly(lossy.html)
    fetch = first_call(lossy, "FetchData64")
    assert fetch["phases_ns"]["downstream"] > 0
    summary = browser.texts(f"#call-{fetch['id']} > summary")[0]
    assert "blocked by" not in summary and "% retransmit" in summary


def test_resends_are_named_by_transport_and_direction(browser, capture, lossy):
    browser.open_cleanly(capture.html)
    for figures in (headline(browser), *table(browser, "peers")):
        assert figures["TCP retransmissions"] == str(page.RETRANSMISSIONS)
        assert "Rx resends sent" not in figures

    browser.open_cleanly(lossy.html)
    resends = lossy.report["resends"]
    assert resends["rx_sent"] >= 2
    peer = next(row for row in table(browser, "peers") if row["Peer"] == afs.OTHER_CLIENT)
    for figures in (headline(browser), peer):
        assert re.fullmatch(rf"{resends['rx_sent']} \(\d+\.\d%\)", figures["Rx resends sent"])
        assert figures["Rx resends received"].split()[0] == str(resends["rx_received"])
        assert "TCP retransmissions" not in figures


def test_a_rate_is_given_only_for_a_level_that_held(browser, convoy):
    browser.open_cleanly(convoy.html)
    rows = table(browser, "in-flight")
    assert "Calls/s" not in rows[0]
    for row, level in zip(rows, convoy.report["concurrency"], strict=True):
        share = level["time_at_level_ns"] / convoy.report["duration_ns"]
        assert float(row["Share of the time"].strip("<%")) == pytest.approx(100 * share, abs=1)
        assert (row["Completed/s while at this level"] == "-") == (share < 0.1)


def test_files_exports_volumes_and_users_have_tables(browser, convoy, lossy):
    browser.open_cleanly(convoy.html)
    for key, heading, label in [("files", "File", "export {export} inode {inode}"),
                                ("exports", "Export", "export {export}"), ("users", "User", "uid {uid}")]:
        expected = [(label.format(**row), str(row["calls"])) for row in convoy.report[key]]
        assert [(row[heading], row["Calls"]) for row in table(browser, key)] == expected != []
    assert table(browser, "exports")[0]["Errors"] == "8 NFS3ERR_NOENT"
    rename = first_call(convoy, "RENAME")
    assert browser.texts(f"#call-{rename['id']} .about") == ["export 2 inode 2"]

    browser.open_cleanly(lossy.html)
    assert "root.cell" in table(browser, "volumes")[0]["Volume"]


def test_statuses_have_names_and_a_cut_list_of_operations_says_so(browser, capture):
    browser.open_cleanly(capture.html)
    assert browser.texts("header .errors") == ["Errors: 12 NFS3ERR_STALE, 1 NFS3ERR_NOENT"]
    assert table(browser, "peers")[0]["Errors"].split("\n") == ["13", "12 NFS3ERR_STALE", "1 NFS3ERR_NOENT"]
    errors = {row["Procedure"]: row["Errors"] for row in table(browser, "procedures")}
    assert errors["nfs3 GETATTR"] == "12 NFS3ERR_STALE"
    [operations] = browser.texts("#slowest .operations")
    assert operations.endswith(f"and {page.OPERATIONS - operations.count('PUTROOTFH')} more")


def test_merged_inputs_have_an_axis_as_long_as_the_header_says(browser, convoy, capture, tmp_path):
    merged = drawn(tmp_path, capture.input, convoy.input)
    browser.open_cleanly(merged.html)
    duration = seconds_in(browser.texts("header p")[0])
    assert duration == pytest.approx(merged.report["duration_ns"] / 1e9, rel=0.01)
    assert seconds_in(browser.texts(".heat .tick")[-1]) == duration
    # The inputs are years apart, and the recording's calls still spread out after the seam.
    columns = browser.each(".heat svg", "node.viewBox.baseVal.width")[0]
    seam = capture.report["duration_ns"] / merged.report["duration_ns"]
    assert browser.each(".seam", "parseFloat(node.style.left) / 100") == pytest.approx([0, seam], abs=0.001)
    rename = first_call(merged, "RENAME")
    began = seconds_in(browser.texts(f"#call-{rename['id']} > p")[0].split("Began")[1])
    assert seam * duration * 0.99 <= began <= duration
    [column] = [column for _, column, ids in calls_of_every_cell(browser) if rename["id"] in ids]
    assert columns >= 64 and column == pytest.approx(columns * began / duration, abs=2.5)


@pytest.mark.parametrize("kind", ["html", "svg"])
def test_a_search_finds_a_frame_under_a_pixel_wide(browser, capture, kind):
    browser.open_cleanly(getattr(capture, kind))
    frames, names = browser.find("#flame .frame"), browser.texts("#flame .frame text")
    lookup = frames[names.index("LOOKUP")]
    assert lookup.rect["width"] <= 1 or not lookup.is_displayed()
    browser.type_into("#flame-search", "lookup")
    [mark] = browser.find("#flame-marks rect")
    assert mark.is_displayed() and mark.rect["width"] >= 4
    share = first_call(capture, "LOOKUP")["total_ns"] / capture.report["totals"]["total_ns"]
    assert float(browser.texts("#flame-matched")[0].split("%")[0]) == pytest.approx(100 * share, rel=0.5)
    browser.press(Keys.ENTER)
    assert lookup.rect["width"] == pytest.approx(frames[0].rect["width"], abs=1)
    assert browser.messages() == []


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """Its snap length earns it a warning, which quotes a name that looks like markup."""
    directory = tmp_path_factory.mktemp("earlier")
    return drawn(directory, page.write_capture(directory / "<img>&.pcap", is_earlier_run=True, snap=300))


@pytest.fixture(scope="module")
def difference(earlier, capture):
    path = earlier.html.with_name("diff.svg")
    assert rpcscope("diff", earlier.input, capture.input, "--svg", path).returncode == 0
    return path


def test_a_new_procedure_has_its_own_colour(browser, difference):
    browser.open_cleanly(difference)
    legend = dict(zip(browser.texts(".key text"), browser.each(".key rect", "node.getAttribute('fill')")))
    frames = browser.each(".frame", "[node.lastChild.textContent, node.children[1].getAttribute('fill')]")
    assert len(set(legend.values())) == 4
    assert [name for name, fill in frames if fill == legend["new procedure"]] == ["READ", "unattributed"]


def test_warnings_are_above_every_picture(browser, earlier, difference):
    [warning] = earlier.report["warnings"]
    assert "snap length" in warning
    for path, selector in [(earlier.html, ".warning"), (earlier.svg, ".warnings text"),
                           (difference, ".warnings text")]:
        browser.open_cleanly(path)
        assert warning in "".join(browser.texts(selector)) and browser.find("img") == []
        below = browser.find("nav, #flame .frame")[0].rect["y"]
        for line in browser.find(selector):
            assert line.is_displayed() and line.rect["y"] + line.rect["height"] <= below
            assert line.rect["x"] + line.rect["width"] <= 1280


def tab_to(browser, selector):
    for _ in range(60):
        if browser.find(f":is({selector}):focus"):
            return
        browser.press(Keys.TAB)
    pytest.fail(f"Tab does not reach {selector}")


def test_the_keyboard_does_what_the_mouse_does(browser, convoy):
    browser.open_cleanly(convoy.html)
    tab_to(browser, ".heat svg")
    browser.press(Keys.ENTER)
    assert seconds_in(browser.texts("#cell-calls .call b")[0]) >= 0.3
    browser.press(Keys.ARROW_LEFT)
    [left] = browser.each(".heat .chosen", "node.getBBox().x")
    browser.press(Keys.ARROW_RIGHT)
    assert browser.each(".heat .chosen", "node.getBBox().x")[0] > left

    tab_to(browser, "#flame .frame")
    browser.press(Keys.ARROW_DOWN, Keys.ARROW_DOWN, Keys.ARROW_RIGHT, Keys.ARROW_LEFT, Keys.ENTER)
    [frame], root = browser.find("#flame .frame:focus"), browser.find("#flame .frame")[0]
    assert browser.texts("#flame-status") == browser.texts("#flame .frame:focus title")
    assert frame.rect["width"] == pytest.approx(root.rect["width"], abs=1)
    browser.press(Keys.ESCAPE)
    assert frame.rect["width"] < root.rect["width"] - 1

    tab_to(browser, "#procedures th button")
    browser.press(Keys.ENTER)
    names = [row["Procedure"] for row in table(browser, "procedures")]
    assert names == sorted(names, key=str.lower)

    tab_to(browser, "#locks a")
    target = browser.each("a:focus", "node.hash")[0]
    browser.driver.execute_script("document.querySelector(arguments[0]).open = false", target)
    browser.press(Keys.ENTER)
    assert browser.find(f"{target}[open]") and browser.messages() == []


def lengthen_names(browser):
    browser.each(".chain code, #locks code, .step code, .stack summary, #files td:first-child",
                 f"node.textContent = {LONG_NAME!r}")
    browser.each("details", "node.open = true")


def test_nothing_sticks_out_of_a_narrow_window(browser, convoy):
    with browser.emulating(width=360):
        browser.open_cleanly(convoy.html)
        lengthen_names(browser)
        browser.find(".heat svg")[0].click()
        assert browser.find("#cell-calls .call")
        assert browser.each("html", "node.scrollWidth <= node.clientWidth") == [True]
        assert min(browser.each(".finding p", "node.offsetWidth")) > 250
        assert min(browser.each(".call .bar", "node.offsetWidth")) > 60
        browser.driver.execute_script("scrollTo(0, 2000)")
        assert browser.each("nav", "node.getBoundingClientRect().bottom")[0] < 0


def test_dark_mode_is_dark_and_legible(browser, lossy):
    with browser.emulating(dark=True):
        browser.open_cleanly(lossy.html)
        [paper] = browser.each("body", "getComputedStyle(node).backgroundColor")
        assert page.contrast(paper, "rgb(0, 0, 0)") < 1.5
        for ink in set(browser.each("h1, a, td, code, .muted, .tick", "getComputedStyle(node).color")):
            assert page.contrast(ink, paper) >= 4.5
        swatches = dict(browser.each(".legend i", "[node.className, getComputedStyle(node).backgroundColor]"))
        assert all(page.contrast(colour, paper) >= 3 for colour in swatches.values()), swatches
        frames = dict(browser.each("#flame .frame",
                                   "[node.lastChild.textContent, getComputedStyle(node.children[1]).fill]"))
        assert frames["retransmit"] == swatches["retransmit"]


def test_it_prints_with_its_bars_and_all_rows(browser, convoy):
    browser.open_cleanly(convoy.html)
    is_cut = "node.scrollHeight > node.clientHeight + 1 || node.scrollWidth > node.clientWidth + 1"
    assert browser.each("#files .scroll", is_cut) == [True]
    [lock] = browser.each(".legend .lock", "getComputedStyle(node).backgroundColor")
    closed = len(browser.find(".call:not([open])"))
    # Each waiter has a bar, and a step that only an open call shows.
    assert page.fills_in(browser.pdf(), lock) == page.fills_in(browser.pdf(backgrounds=True), lock) > 2 * 8
    assert len(browser.find(".call:not([open])")) == closed > 0

    # A4, less the margins.
    with browser.emulating(width=700, dark=True, media="print"):
        lengthen_names(browser)
        assert not any(browser.each(".scroll", is_cut))
        assert browser.each("body", "getComputedStyle(node).backgroundColor") == ["rgb(255, 255, 255)"]


def test_a_printed_table_has_its_headings_on_every_page(browser, convoy):
    browser.open_cleanly(convoy.html)
    browser.each("#files td", "node.style.height = '100px'")
    file_row = re.compile(r"^ *export \d .*\d[mun]?s$", re.M)
    pages = [text for text in page.printed_pages(browser.pdf()) if file_row.search(text)]
    assert len(pages) > 1
    assert all(re.search(r"Calls +Errors +Bytes +Max +Time +Phases", text) for text in pages)

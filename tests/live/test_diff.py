"""rpcscope diff, on real runs of Ganesha and on captures."""

import copy
import gzip
import json
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest

from labs import nfs, scenarios
from labs.ganesha import VFS, Ganesha
from labs.outputs import validate
from labs.paths import RPCSCOPE
from labs.pcap import pcap
from labs.pcap_traffic import End, Tcp, Wire
from labs.process import run
from labs.rpc import call_message, opaque, record, reply_message, u32
from labs.tracer import Tracer


def diff(*arguments, status=0):
    result = subprocess.run([RPCSCOPE, "diff", *arguments], capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result


def compared(before, after):
    comparison = json.loads(diff(before, after, "--json", "-").stdout)
    validate(comparison, "diff")
    return comparison


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    with Ganesha(disk=True) as server:
        root, client = server.mount(VFS), server.connect()
        with Tracer(server.pid, "--record", folder / "healthy.rec") as healthy:
            for _ in range(200):
                client.call(nfs.lookup(root, "other"))
        with Tracer(server.pid, "--record", folder / "convoy.rec") as convoy:
            scenarios.convoy(server)
    for name, trace in (("healthy", healthy), ("convoy", convoy)):
        (folder / f"{name}.json").write_text(json.dumps(trace.report))
    return folder, convoy.report


def test_the_convoys_lock_and_stalled_calls_come_first(runs):
    folder, convoy = runs
    comparison = compared(folder / "healthy.json", folder / "convoy.json")

    top = [(row["procedure"], row["phase"]) for row in comparison["procedures"][:2]]
    assert top == [("LOOKUP", "lock"), ("RENAME", "io")]
    assert comparison["phases"][0]["phase"] == "lock"
    lock = comparison["locks"][0]
    assert (lock["name"], lock["kind"]) == (convoy["locks"][0]["name"], "rwlock") and lock["impact_ns"] > 0
    summary = diff(folder / "healthy.json", folder / "convoy.json").stdout
    assert summary.index("LOOKUP") < summary.index("RENAME") < summary.index(lock["name"])
    assert max(map(len, summary.splitlines())) <= 80


def test_a_cure_ranks_first_too(runs):
    folder, _ = runs
    first = compared(folder / "convoy.json", folder / "healthy.json")["procedures"][0]
    assert (first["procedure"], first["phase"]) == ("LOOKUP", "lock") and first["impact_ns"] < 0


def test_recordings_and_compressed_reports_compare_as_their_reports_do(runs, tmp_path):
    folder, _ = runs
    packed = tmp_path / "packed"
    packed.write_bytes(gzip.compress(b"\xef\xbb\xbf\r\n" + (folder / "healthy.json").read_bytes()))
    expected = compared(folder / "healthy.json", folder / "convoy.json")
    for before in (folder / "healthy.rec", packed):
        actual = compared(before, folder / "convoy.rec")
        assert [actual[key] for key in ("procedures", "phases", "locks")] == [
            expected[key] for key in ("procedures", "phases", "locks")]


def capture(path, rounds, write_seconds):
    """GETATTRs that take 1 ms, between WRITEs that take this long."""
    wire = Wire()
    tcp = Tcp(wire, End("192.0.2.7", 914), End("192.0.2.1", 2049))
    for xid, (procedure, seconds) in enumerate([(1, 0.001), (7, write_seconds)] * rounds, 1):
        tcp.send(tcp.client, record(call_message(xid, nfs.NFS_PROGRAM, 3, procedure, opaque(b"handle"))))
        wire.wait(seconds)
        tcp.send(tcp.server, record(reply_message(xid, u32(0))))
    path.write_bytes(pcap(wire.packets))
    return path


def test_captures_of_different_lengths_differ_by_the_planted_delay(tmp_path):
    comparison = compared(capture(tmp_path / "before", 50, 0.002), capture(tmp_path / "after", 20, 0.032))

    write, getattr_ = comparison["procedures"]
    assert comparison["before"]["role"] == comparison["after"]["role"] == "wire"
    assert (write["procedure"], write["phase"]) == ("WRITE", "unattributed")
    assert (write["before"]["calls"], write["after"]["calls"]) == (50, 20)
    assert write["after"]["mean_ns"] - write["before"]["mean_ns"] == 30_000_000
    assert write["impact_ns"] == 15_000_000, "half of the calls are 30 ms slower"
    assert (getattr_["procedure"], getattr_["impact_ns"]) == ("GETATTR", 0)
    assert comparison["locks"] == []


def test_ten_times_as_much_of_the_same_is_no_change(runs, tmp_path):
    folder, convoy = runs
    longer = copy.deepcopy(convoy)
    longer["duration_ns"] *= 10
    for row in [longer["totals"], *longer["procedures"]]:
        row["calls"] *= 10
        row["phases_ns"] = {name: 10 * time for name, time in row["phases_ns"].items()}
    for lock in longer["locks"]:
        lock["call_wait_ns"] *= 10
    (tmp_path / "longer.json").write_text(json.dumps(longer))

    comparison = compared(folder / "convoy.json", tmp_path / "longer.json")
    assert {row["impact_ns"] for key in ("procedures", "phases", "locks") for row in comparison[key]} == {0}


def test_the_flame_graph_shows_the_lock_as_new(runs, tmp_path):
    folder, convoy = runs
    diff(folder / "healthy.json", folder / "convoy.json", "--svg", tmp_path / "diff.svg")
    titles = [element.text for element in ElementTree.parse(tmp_path / "diff.svg").iter()
              if element.tag.endswith("}title")]
    assert any(title.startswith(convoy["locks"][0]["name"]) and "was absent" in title for title in titles)


@pytest.mark.parametrize("text, cause", [
    ('{"schema": "rpcscope.report/2"}', "has the format rpcscope.report/2"),
    ('{"schema": "rpcscope.report/1", "totals": {"ro', "is not a complete rpcscope report"),
    ('{"schema": "rpcscope.report/1"}', "is not a complete rpcscope report"),
    ('{"name": "something else"}', "is JSON, but not an rpcscope report"),
    ("Traced ganesha.nfsd\n", "not a recording or a packet capture"),
])
def test_other_files_are_refused_by_name(runs, tmp_path, text, cause):
    (tmp_path / "input").write_text(text)
    error = diff(runs[0] / "healthy.json", tmp_path / "input", status=1).stderr
    assert cause in error and str(tmp_path / "input") in error and "hint:" in error


def test_an_input_is_never_overwritten(runs):
    before = runs[0] / "healthy.json"
    text = before.read_text()
    assert "an input" in diff(before, runs[0] / "convoy.json", "--json", before, status=2).stderr
    assert before.read_text() == text


def test_a_filter_on_one_side_gets_a_warning(runs, tmp_path):
    whole, part = runs[0] / "convoy.json", tmp_path / "part"
    run(RPCSCOPE, "report", runs[0] / "convoy.rec", "--procedure", "lookup", "--json", part)
    assert "--procedure lookup" in " ".join(diff(whole, part).stdout.split())
    assert "different calls" not in " ".join(diff(part, part).stdout.split())
    assert [compared(whole, part)[side]["filters"] for side in ("before", "after")] == [
        [], ["--procedure lookup"]]

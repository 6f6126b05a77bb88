"""What Ganesha's calls were about: files, exports, users, statuses and paths, and the filters on them."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from labs import disk, nfs, nfs4, observe
from labs.ganesha import MEM, VFS, Ganesha
from labs.outputs import validate
from labs.paths import RPCSCOPE
from labs.replay import Replay, frames_of, rpcscope
from labs.scenarios import hold
from labs.tmux import Tmux
from labs.tracer import Tracer

SECRET = "payroll.db"
ALICE, BOB = 1000, 1001


@pytest.fixture(scope="module")
def server():
    with Ganesha(disk=True) as running:
        yield running


@pytest.fixture
def ganesha_beside(server):
    with Ganesha(disk=True, second=True) as running:
        yield running


class Traced(NamedTuple):
    trace: Tracer
    recording: Path
    inode: int


def trace_mix(server, directory, *options):
    """37 calls: 20 READs of one file, 7 GETATTRs by two users, 6 LOOKUPs that fail, and 4 NULLs."""
    client = server.connect()
    file = nfs.create_file(client, server.mount(VFS), SECRET)
    file4 = nfs4.handle_of(client, f"{VFS}/{SECRET}")
    memory_root = server.mount(MEM)
    with Tracer(server.pid, "--record", directory / "mix.rec", *options) as trace:
        for _ in range(10):
            nfs.succeeded(client.call(nfs.read(file, 100)))
            nfs.succeeded(client.call(nfs4.compound(0, nfs4.putfh(file4), nfs4.read(100))))
        for uid in [ALICE] * 5 + [BOB] * 2:
            nfs.succeeded(client.call(nfs.getattr_(memory_root, uid)))
        for _ in range(6):
            client.call(nfs.lookup(memory_root, "missing"))
        for _ in range(4):
            client.call(nfs.null())
    return Traced(trace, directory / "mix.rec", (server.disk_path / SECRET).stat().st_ino)


@pytest.fixture(scope="module")
def mix(server, tmp_path_factory):
    return trace_mix(server, tmp_path_factory.mktemp("mix"))


def rows_by(key, rows):
    return {row[key]: row for row in rows}


def unpacked(recording):
    return subprocess.run(["zstd", "-d"], input=b"".join(frames_of(recording)), capture_output=True,
                          check=True).stdout


def test_a_file_has_one_row_over_both_versions(mix):
    files = rows_by("export", mix.trace.report["files"])
    assert len(mix.trace.report["files"]) == 2 and len(mix.trace.report["objects"]) == 3
    assert (files[2]["calls"], files[2]["inode"]) == (20, mix.inode)
    assert files[1]["calls"] == 13 and "inode" not in files[1]
    assert len(mix.trace.select(file=files[2]["file"], export=2, inode=mix.inode)) == 20
    assert f"export 2 inode {mix.inode} " in mix.trace.summary


def test_exports_and_users_have_their_statuses(mix):
    exports, users = rows_by("export", mix.trace.report["exports"]), rows_by("uid", mix.trace.report["users"])
    assert exports[1]["statuses"] == {"NFS3_OK": 7, "NFS3ERR_NOENT": 6}
    assert exports[2]["statuses"] == {"NFS3_OK": 10, "NFS4_OK": 10}
    assert {uid: row["calls"] for uid, row in users.items()} == {0: 30, ALICE: 5, BOB: 2}
    for line in (r"^Errors +6 NFS3ERR_NOENT$", r"^export 1 +13 +6 .*\n  Errors: 6 NFS3ERR_NOENT$",
                 r"^uid 1000 +5 +0 ", r"^SLOWEST CALL"):
        assert re.search(line, mix.trace.summary, re.M), mix.trace.summary


def test_without_paths_no_output_has_a_name(mix):
    assert SECRET not in json.dumps([mix.trace.report, mix.trace.calls]) + mix.trace.summary
    assert SECRET.encode() not in unpacked(mix.recording)


@pytest.mark.parametrize("options, calls", [
    (["--status", "NFS3ERR_NOENT"], 6), (["--status", "noent"], 6), (["--status", "error"], 6),
    (["--status", "nfs4_ok,noent"], 16), (["--uid", ALICE], 5), (["--uid", f"{ALICE},{BOB}"], 7),
    (["--status", "ENOENT"], 6), (["--status", 2], 6), (["--procedure", "nfs3 6"], 10),
    (["--export", 2], 20), (["--export", 1, "--uid", 0], 6), (["--procedure", "nfs3 READ"], 10),
    (["--procedure", "read"], 20), (["--procedure", "nfs4 READ, null"], 14)])
def test_filters_select_calls(mix, options, calls):
    replay = Replay(mix.recording, *options)
    assert (replay.report["totals"]["calls"], len(replay.calls)) == (calls, calls)
    assert replay.report["filters"]["excluded_calls"] == 37 - calls
    assert replay.report["warnings"] == mix.trace.report["warnings"]


def test_object_takes_whatever_a_report_calls_the_file(mix):
    read = mix.trace.select(procedure="READ")[0]
    counts = [len(Replay(mix.recording, "--object", read[key]).calls) for key in ("inode", "file", "object")]
    assert counts == [20, 20, 10]


@pytest.mark.parametrize("options, reason", [
    (["--uid", 7], "--uid 7 matched none of 37 calls"),
    (["--volume", 536870912], "none names an AFS volume"),
    (["--uid", ALICE, "--export", 2], "no call matched them all")])
def test_a_filter_that_matches_nothing_says_why(mix, options, reason):
    replay = Replay(mix.recording, *options)
    assert reason in replay.report["warnings"][-1] and reason in " ".join(replay.summary.split())
    assert reason in rpcscope("report", mix.recording, *options, "--calls", "-").stderr


def test_diff_ranks_a_change_of_status_and_carries_the_warnings(mix, tmp_path):
    saved, cut = tmp_path / "healthy.json", tmp_path / "cut.rec"
    rpcscope("report", mix.recording, "--export", 2, "--json", saved)
    cut.write_bytes(mix.recording.read_bytes() + b"more")
    text = rpcscope("diff", saved, cut).stdout
    assert re.search(r"^NFS3ERR_NOENT +0 > 6 +0.00% +16.22% +\+16.22%\n\nPROCEDURE", text, re.M), text
    diff = json.loads(rpcscope("diff", saved, cut, "--json", "-").stdout)
    validate(diff, "diff")
    assert [(row["status"], row["calls_after"]) for row in diff["statuses"]] == [("NFS3ERR_NOENT", 6)]
    for words in ("was made with --export 2", "has more bytes after its end"):
        assert any(words in warning for warning in diff["warnings"]), diff["warnings"]
    assert "has more bytes after its end" in Replay(cut).report["warnings"][-1]


def test_paths_are_shown_and_recorded(server, tmp_path):
    trace, recording, inode = trace_mix(server, tmp_path, "--paths")
    path = str(server.disk_path / SECRET)
    assert {row["export"]: row.get("path") for row in trace.report["files"]} == {2: path, 1: None}
    assert f"export 2 inode {inode} {path}" in trace.summary
    assert Replay(recording).report == trace.report
    handle = nfs4.handle_of(server.connect(), f"{VFS}/{SECRET}")
    assert handle[-8:] not in unpacked(recording)


@pytest.mark.parametrize("kind, by_device", [("ext4", False), ("ext4", True), ("xfs", False)])
def test_a_path_is_the_present_one_on_the_right_file_system_or_none(tmp_path, server, kind, by_device):
    other = tmp_path / "other"
    export = f'EXPORT {{ Export_Id = 9; Path = "{other}"; Pseudo = "/other"; FSAL {{ Name = VFS; }} }}'
    lab = Ganesha(disk=True, second=True, extra_config=export, core_options=f"fsid_device = {by_device};")
    with disk.mounted(other, kind), lab as second:
        client, roots = second.connect(), [second.mount(VFS), second.mount("/other")]
        kept, removed = (nfs.create_file(client, roots[1], name) for name in ("old", "removed"))
        with Tracer(second.pid, "--paths") as trace:
            inodes = [nfs.file_id(client, handle) for handle in (*roots, kept, removed)]
            os.rename(other / "old", other / "new \x1b\n")
            os.remove(other / "removed")
    assert {(row["export"], row["inode"]): row.get("path") for row in trace.report["files"]} == dict(zip(
        zip([2, 9, 9, 9], inodes), [str(second.disk_path), str(other), f"{other}/new \x1b\n", None]))
    assert "\x1b" not in trace.summary


def test_a_hung_file_system_costs_only_its_own_paths(server):
    client, folder = server.connect(), server.disk_path / "hangs"
    folder.mkdir()
    (folder / "file").touch()
    file = nfs4.handle_of(client, f"{VFS}/hangs/file")
    root = server.mount(VFS)
    with disk.hung(folder), Tracer(server.pid, "--paths") as trace:
        for _ in range(200):
            nfs.succeeded(client.call(nfs4.compound(0, nfs4.putfh(file), nfs4.getattr_())))
        nfs.succeeded(client.call(nfs.getattr_(root)))
    paths = {row["calls"]: row.get("path") for row in trace.report["files"]}
    assert paths == {200: None, 1: str(server.disk_path)}
    assert "some paths or volumes' names are missing" in trace.report["warnings"][-1]


def test_paths_without_the_capability_say_so(server):
    client, root = server.connect(), server.mount(VFS)
    with Tracer(server.pid, "--paths", wrapper=["setpriv", "--bounding-set=-dac_read_search"]) as trace:
        nfs.succeeded(client.call(nfs.getattr_(root)))
    assert "no path: that takes CAP_DAC_READ_SEARCH" in trace.report["warnings"][-1]


def test_top_lists_files_with_their_paths_and_errors_by_name(server):
    client, root = server.connect(), server.mount(VFS)
    with Tmux(columns=120) as tmux:
        tmux.start(RPCSCOPE, "top", "-p", server.pid, "--paths", "--window", "60s")
        tmux.wait_for(r"^q quit")
        client.call(nfs.lookup(root, "missing"))
        tmux.press("7")
        tmux.wait_for(rf"export 2 inode 2 {server.disk_path} ", r"^Errors +1 NFS3ERR_NOENT", r"uid 0 ")
        tmux.press("q")


def test_the_summary_says_where_io_time_went(server):
    client = server.connect()
    file = nfs.create_file(client, server.mount(VFS), "stalled")
    with Tracer(server.pid) as trace:
        with server.frozen():
            client.send(nfs.write(file, bytes(100)))
            observe.wait_until_read(client)
            observe.settle(server.pid)
            hold(0.2)
        nfs.succeeded(client.receive())
    place = trace.report["places"][0]
    assert (place["phase"], place["mount_point"]) == ("io", str(server.disk_path))
    assert 180e6 < place["wait_ns"] <= trace.one(procedure="WRITE")["phases_ns"]["io"]
    row = rf"^io in {place['system_call']} on {server.disk_path}\s"
    assert re.search(row, trace.summary, re.M), trace.summary


def test_a_storm_of_full_disk_errors_names_its_export(ganesha_beside):
    client = ganesha_beside.connect()
    file = nfs.create_file(client, ganesha_beside.mount(VFS), "file")
    subprocess.run(["dd", "if=/dev/zero", f"of={ganesha_beside.disk_path}/filler", "bs=64k", "count=1100"],
                   capture_output=True)
    with Tracer(ganesha_beside.pid) as trace:
        for _ in range(20):
            client.call(nfs.write(file, bytes(500_000)))
    [storm] = [finding for finding in trace.report["findings"] if finding["id"] == "error_storm"]
    assert "got NFS3ERR_NOSPC on export 2" in storm["summary"]


def test_a_cut_list_of_operations_says_so(server):
    with Tracer(server.pid) as trace:
        nfs.succeeded(server.connect().call(nfs4.compound(0, *[nfs4.putrootfh()] * 20)))
    call = trace.one(procedure="COMPOUND")
    assert (len(call["operations"]), call["operations_left_out"]) == (15, 5)

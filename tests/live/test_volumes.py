"""The names of AFS volumes, from the fileserver's own partitions. vos is the oracle."""

import re

import pytest

from labs import afs
from labs.afs_client import issue
from labs.replay import Replay, rpcscope
from labs.tracer import Tracer


@pytest.fixture(scope="module")
def cell():
    with afs.Cell() as running:
        yield running


@pytest.fixture(scope="module")
def volumes(cell):
    """A backup volume's files lie in the folder of the volume that it is a copy of."""
    cell.admin("vos", "create", afs.SERVER, "a", "user.alice")
    cell.admin("vos", "backup", "user.alice")
    listed = cell.admin("vos", "listvol", afs.SERVER)
    return {name: int(number) for name, number in re.findall(r"^(\S+) +(\d{9}) ", listed, re.M)}


def stat_each(volumes):
    for volume in volumes.values():
        issue("stat", f"{volume}.1.1", calls=5)


def test_volumes_and_files_are_named_and_the_names_are_recorded(cell, volumes, tmp_path):
    assert set(volumes) == {"root.cell", "user.alice", "user.alice.backup"}
    recording = tmp_path / "afs.rec"
    with Tracer(cell.pid, "--record", recording) as trace:
        stat_each(volumes)
    assert {(row["volume_name"], row["volume"], row["partition"], row["statuses"]["OK"])
            for row in trace.report["volumes"]} == {(*volume, "/vicepa", 5) for volume in volumes.items()}
    assert f"user.alice ({volumes['user.alice']}, on /vicepa)" in trace.summary
    roots = {(row["file"], row["vnode"], row["volume_name"]) for row in trace.report["files"]}
    assert roots == {(f"{volume}.1.1", 1, name) for name, volume in volumes.items()}
    assert Replay(recording).report == trace.report

    for choice in (["--volume", "user.alice"], ["--volume", volumes["user.alice"]]):
        calls = Replay(recording, *choice).calls
        served = [call["object"] for call in calls if call["status"] == "OK"]
        assert served == [str(volumes["user.alice"])] * 5
    refused = rpcscope("report", recording, "--volume", "user.bob")
    assert refused.returncode == 1 and "'user.bob' is not named in the input" in refused.stderr


def test_a_live_filter_takes_a_name_and_refuses_an_unknown_one_before_tracing(cell, volumes):
    with Tracer(cell.pid, "--volume", "user.alice.backup") as trace:
        stat_each(volumes)
    assert {call["object"] for call in trace.calls} == {str(volumes["user.alice.backup"])}
    refused = rpcscope("trace", "-p", cell.pid, "--volume", "user.bob")
    assert refused.returncode == 1 and "Tracing" not in refused.stderr
    assert "'user.bob' is on none of the /vicep partitions" in refused.stderr

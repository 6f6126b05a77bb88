"""scripts/demo runs from start to end, and shows what it says it will."""

import os
import re
import subprocess

from labs import afs, ceph
from labs.paths import BUILD, SOURCE
from labs.process import PATIENCE, run


def demo(*arguments):
    # The lab's disk is kept in memory, since a really slow one would be the greater finding.
    environment = {**os.environ, "RPCSCOPE_BUILD": str(BUILD), "TMPDIR": "/run"}
    return subprocess.run([SOURCE / "scripts" / "demo", *arguments], capture_output=True, text=True,
                          env=environment, timeout=10 * PATIENCE)


def findings(*arguments):
    """Each id that heads an entry of the demo's summary, with the text of those entries."""
    result = demo(*arguments)
    assert result.returncode == 0 and "\nFINDINGS\n" in result.stdout, result.stdout + result.stderr
    section = re.split(r"\n\n(?![a-z]+_[a-z]+ )", result.stdout.split("\nFINDINGS\n")[1])[0]
    found = {}
    for name, *words in (entry.split() for entry in re.split(r"\n(?=\S)", section)):
        found[name] = " ".join([found.get(name, ""), *words])
    return found


def test_nfs_shows_the_stalled_rename_and_the_slow_reader():
    found = findings()
    assert "8 LOOKUPs" in found["slow_storage"] and "held by RENAME" in found["slow_storage"], found
    assert "127.0.0.2" in found["slow_peer"], found


def test_afs_shows_the_lossy_read():
    sentence = findings("afs")["packet_loss"]
    assert "FetchData64" in sentence and afs.OTHER_CLIENT in sentence and afs.CLIENT not in sentence


def test_ceph_shows_both_stalled_daemons():
    text = findings("ceph")["slow_downstream"]
    assert ceph.ADDRESSES["osd"] in text and ceph.ADDRESSES["mds"] in text, text
    assert ceph.ADDRESSES["mon"] not in text, text


def test_what_the_demo_built_can_be_installed(tmp_path):
    (BUILD / "scripts/packaging/rpcscope.1.gz").unlink(missing_ok=True)
    findings()
    run("cmake", "--install", BUILD, "--prefix", tmp_path)
    assert (tmp_path / "bin/rpcscope").is_file() and (tmp_path / "share/man/man1/rpcscope.1.gz").is_file()


def test_an_unknown_scenario_gets_the_usage():
    result = demo("smb")
    assert result.returncode == 2 and "usage: " in result.stderr

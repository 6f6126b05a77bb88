"""`rpcscope report` on files alone. These tests need neither root nor BPF."""

import json
import shutil
from pathlib import Path

import pytest

from labs.replay import HEADER_BYTES, Replay, rpcscope

SAMPLE = Path(__file__).with_name("format-1.rec")


def figures_of(report):
    """What the events alone decide. How time is split into phases may improve, so that is left out."""
    procedure_keys = ("role", "program", "version", "procedure", "operation", "calls", "answered", "errors")
    lock = report["locks"][0]
    return {"source": {key: report["source"][key] for key in ("host", "start", "min_wait_ns")},
            "duration_ns": report["duration_ns"],
            "calls": report["totals"]["calls"],
            "longest_ns": report["totals"]["latency_ns"]["max"],
            "procedures": sorted(" ".join(str(row.get(key)) for key in procedure_keys)
                                 for row in report["procedures"]),
            "lock": {key: lock[key] for key in ("address", "kind", "calls_delayed")},
            "waiter": lock["waiters"][0]["stack"]}


def refusal(*arguments, status=1):
    result = rpcscope("report", *arguments)
    assert (result.returncode, result.stdout) == (status, "") and "\nhint: " in result.stderr, result
    return result.stderr


def test_format_1_still_reads():
    replay = Replay(SAMPLE)
    assert replay.stderr == ""
    assert figures_of(replay.report) == json.loads(SAMPLE.with_suffix(".json").read_text())


def test_newer_format_is_refused_by_name(tmp_path):
    whole = SAMPLE.read_bytes()
    (tmp_path / "new").write_bytes(whole[:HEADER_BYTES - 4] + b"\x63\0\0\0" + whole[HEADER_BYTES:])
    assert "format 99" in refusal(tmp_path / "new")


@pytest.mark.parametrize("contents, words", [
    (b"", "empty"),
    (b'{\n  "schema": "rpcscope.report/1"\n}\n', "rpcscope diff"),
    (b"09:30:00.1 IP 192.0.2.7.914 > 192.0.2.1.2049: Flags [P.]\n", "-w FILE"),
    (b"\x7fELF\x02\x01\x01\0", "pcapng"),
])
def test_other_files_are_refused_with_a_hint(tmp_path, contents, words):
    (tmp_path / "file").write_bytes(contents)
    message = refusal(SAMPLE, tmp_path / "file", "--json", tmp_path / "report")
    assert "not a recording or a packet capture" in message and words in message
    assert not (tmp_path / "report").exists()


def test_output_that_is_also_an_input_is_refused(tmp_path):
    copy = Path(shutil.copy(SAMPLE, tmp_path))
    (tmp_path / "link").symlink_to(copy)
    assert "also an input" in refusal(copy, "--calls", tmp_path / "link", status=2)
    assert copy.read_bytes() == SAMPLE.read_bytes()


def test_an_input_is_needed():
    assert rpcscope("report").returncode == 2

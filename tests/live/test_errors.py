"""Failures name their cause, give a hint, come before tracing starts, and spoil no file."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from labs import nfs
from labs.paths import RPCSCOPE
from labs.process import PATIENCE, background


@pytest.fixture
def target():
    with background("sleep", "600") as process:
        yield str(process.pid)


def trace(*arguments, wrapper=()):
    command = [*wrapper, RPCSCOPE, "trace", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


def assert_refused(result, cause):
    assert result.returncode == 1, result.stderr
    assert re.search(cause, result.stderr, re.IGNORECASE)
    assert "hint" in result.stderr.lower()
    assert not re.search("^Tracing ", result.stderr, re.MULTILINE)
    assert result.stdout == ""


def test_no_privileges(target):
    result = trace("-p", target, wrapper=["setpriv", "--bounding-set=-all", "--inh-caps=-all"])
    assert_refused(result, "CAP_BPF|root|sudo")


def test_no_btf(target):
    hide_btf = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs empty /sys/kernel/btf && exec "$@"', "sh"]
    assert_refused(trace("-p", target, wrapper=hide_btf), "BTF")


def test_no_such_process():
    never_used = Path("/proc/sys/kernel/pid_max").read_text().strip()
    assert_refused(trace("-p", never_used), never_used)


def test_no_such_command(tmp_path):
    recording = tmp_path / "recording"
    recording.write_text("earlier")
    for command, cause in [(tmp_path / "absent", "No such file"), ("absent", "No such file"),
                           (recording, "Permission denied")]:
        assert_refused(trace("--record", recording, "--", command), re.escape(f"{command}: {cause}"))
    assert recording.read_text() == "earlier"


def test_a_command_that_only_exec_refuses(tmp_path):
    recording, script = tmp_path / "recording", tmp_path / "script"
    recording.write_text("earlier")
    script.write_text("#!/absent/interpreter\n")
    script.chmod(0o755)
    assert_refused(trace("--record", recording, "--", script), re.escape(f"{script}: No such file"))
    assert recording.read_text() == "earlier"


def test_what_a_command_prints_stays_out_of_the_output():
    result = trace("--json", "-", "--", "echo", "hello")
    assert json.loads(result.stdout)["totals"]["calls"] == 0 and "hello\n" in result.stderr
    assert trace("--", "echo", "hello").stdout.startswith("hello\n")


def test_a_commands_end_is_seen_even_if_sigchld_was_ignored():
    assert trace("--", "sh", "-c", "exit 7", wrapper=["env", "--ignore-signal=CHLD"]).returncode == 7


@pytest.mark.parametrize("option", ["--json", "--calls"])
@pytest.mark.parametrize("name", ["absent/output", "folder"])
def test_an_unwritable_output(target, tmp_path, option, name):
    (tmp_path / "folder").mkdir()
    assert_refused(trace("-p", target, option, tmp_path / name), re.escape(str(tmp_path / name)))


@pytest.mark.parametrize("arguments", [
    ["--no-such-option"], ["-d", "soon"], ["-p", "me"], ["--peer", "127.0.0.1/33"], ["--slower-than", "5"],
], ids=" ".join)
def test_wrong_usage(target, arguments):
    result = trace("-p", target, *arguments)
    assert result.returncode == 2
    assert arguments[0] in result.stderr


def test_a_failure_keeps_an_existing_output(target, tmp_path):
    report = tmp_path / "report"
    report.write_text("earlier")
    assert trace("-p", target, "--json", report, "--calls", tmp_path / "absent" / "calls").returncode == 1
    assert report.read_text() == "earlier"
    assert os.listdir(tmp_path) == ["report"]


def test_a_killed_trace_keeps_existing_outputs_and_a_complete_one_replaces_them(ganesha, tmp_path):
    report, calls = tmp_path / "report", tmp_path / "calls"
    for output in (report, calls):
        output.write_text("earlier")
    arguments = ["-p", str(ganesha.pid), "--json", report, "--calls", calls]
    with background(RPCSCOPE, "trace", *arguments, stderr=subprocess.PIPE, text=True) as tracer:
        assert any(line.startswith("Tracing ") for line in tracer.stderr)
        ganesha.connect().pipeline([nfs.null() for _ in range(5000)])
        tracer.kill()

    assert report.read_text() == calls.read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["calls", "report"]
    assert trace(*arguments, "-d", "100ms").returncode == 0
    assert json.loads(report.read_text())["totals"]["calls"] == 0
    assert calls.read_text() == ""

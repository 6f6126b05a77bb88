"""What `trace` and `report` print while they run: a line for each interval, and progress."""

import collections
import json
import re
import signal
import subprocess
import tempfile

import pytest

from labs import nfs, observe
from labs.ganesha import VFS, Ganesha
from labs.outputs import validate
from labs.paths import RPCSCOPE, SOURCE
from labs.process import PATIENCE, background, wait_until
from labs.pseudo_terminal import ENVIRONMENT, PseudoTerminal
from labs.tracer import Tracer

SAMPLE = SOURCE / "tests" / "samples" / "format-1.rec"
PCAP_HEADER = bytes.fromhex("d4c3b2a1 0200 0400 00000000 00000000 ffff0000 01000000")
COUNTS = ("calls", "answered", "aborted", "unanswered", "open", "errors", "resends")


@pytest.fixture(scope="module")
def server():
    with Ganesha(disk=True) as running:
        yield running


def json_lines(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]


def text_lines(text):
    """The lines up to the summary, by their headings."""
    headings, *lines = [line.split() for line in text.partition("Traced ")[0].splitlines()]
    return [dict(zip(headings, line, strict=True)) for line in lines]


def test_the_lines_add_up_to_the_report_and_show_a_stall_while_it_lasts(server, tmp_path):
    path = tmp_path / "intervals"
    client, root, disk = server.connect(), server.mount(), server.mount(VFS)

    def wait_for_line(condition):
        return wait_until(lambda: next(filter(condition, json_lines(path.read_text())), None), "a line")

    with server.frozen(), Tracer(server.pid, "--interval", "100ms", "--interval-json", path) as trace:
        server.connect().send(nfs.mkdir(disk, "folder"))
        for _ in range(4):
            lines_before = len(json_lines(path.read_text()))
            client.pipeline([nfs.getattr_(root) for _ in range(300)] + [nfs.lookup(root, "absent")])
            wait_until(lambda: len(json_lines(path.read_text())) > lines_before, "another line")
        client.call(repeated := nfs.null())
        client.call(repeated)
        stalled = wait_for_line(lambda line: "stuck_call" in line["findings"])

    assert stalled["in_flight"] >= 1 and stalled["oldest_in_flight_ns"] >= 1e9 and stalled["open"] == 0
    lines, totals = json_lines(path.read_text()), trace.report["totals"]
    for line in lines:
        validate(line, "interval")
    sums = {key: sum(line[key] for line in lines) for key in COUNTS}
    assert sums == {key: totals[key] for key in COUNTS}
    assert (sums["calls"], sums["errors"], sums["open"], sums["resends"]) == (4 * 301 + 2, 4, 1, 1)
    assert sum(line["duration_ns"] for line in lines) == trace.report["duration_ns"]
    assert all(line["duration_ns"] % 100_000_000 == 0 for line in lines[:-1])
    assert sum((collections.Counter(line["phases_ns"]) for line in lines), collections.Counter()) == \
        collections.Counter(totals["phases_ns"])
    longest = max(line["latency_ns"]["max"] for line in lines if line["latency_ns"])
    assert longest == totals["latency_ns"]["max"]
    assert "CALLS/S  ERRORS" not in trace.summary and trace.summary.startswith("Traced ")


def test_text_lines_come_before_the_summary_and_count_lost_events(server):
    with Tracer(server.pid, "--interval", "100ms", "--buffer-size", "4K") as trace:
        client = server.connect()
        client.call(nfs.null())
        trace.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: set(observe.thread_states(trace.process.pid).values()) == {"T"}, "it to stop")
        client.pipeline([nfs.null() for _ in range(500)])
        trace.process.send_signal(signal.SIGCONT)

    lines = text_lines(trace.summary)
    assert sum(int(line["CALLS"]) for line in lines) == trace.report["totals"]["calls"]
    assert sum(int(line["LOST"]) for line in lines) == trace.report["quality"]["lost_events"] > 0
    assert "\nTraced " in trace.summary and "\r" not in trace.stderr


def run_trace(server, *options):
    return subprocess.run([RPCSCOPE, "trace", "-p", str(server.pid), "-d", "0.3", *options],
                          capture_output=True, text=True, timeout=PATIENCE)


def test_standard_output_has_one_format(server):
    with_report = run_trace(server, "--interval", "100ms", "--json", "-")
    validate(json.loads(with_report.stdout), "report")
    assert len(text_lines(with_report.stderr.partition("\n")[2])) >= 1

    as_json = run_trace(server, "--interval-json", "-")
    assert {line["schema"] for line in json_lines(as_json.stdout)} == {"rpcscope.interval/1"}

    refused = run_trace(server, "--interval-json", "-", "--calls", "-")
    assert refused.returncode == 2 and "both write to standard output" in refused.stderr


def test_a_terminal_may_show_intervals_among_calls(server):
    with PseudoTerminal() as terminal:
        with background(RPCSCOPE, "trace", "-p", server.pid, "--interval", "100ms", "--calls", "-",
                        stdout=terminal.device, stderr=terminal.device):
            terminal.wait_for("CALLS/S")
            server.connect().call(nfs.null())
            terminal.wait_for('"NULL"')


def test_a_closed_pipe_ends_a_trace_only_if_it_has_no_other_output(server, tmp_path):
    command = [RPCSCOPE, "trace", "-p", server.pid, "--interval", "100ms"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    report = tmp_path / "report"
    with background(*command, **pipes) as alone, background(*command, "--json", report, **pipes) as other:
        for process in (other, alone):
            assert process.stdout.readline().startswith("TIME")
            process.stdout.close()
        assert alone.wait(PATIENCE) == 1
        assert any("that output stops here" in line for line in other.stderr)
        server.connect().call(nfs.null())
        other.send_signal(signal.SIGINT)
        assert other.wait(PATIENCE) == 1
        assert "rpcscope: cannot write standard output: Broken pipe\nhint" in other.stderr.read()

    assert json.loads(report.read_text())["totals"]["calls"] == 1


def test_a_trace_shows_progress_and_erases_it(server):
    with PseudoTerminal() as terminal:
        with background(RPCSCOPE, "trace", "-p", server.pid, "-d", "1h", stdout=terminal.device,
                        stderr=terminal.device, env={**ENVIRONMENT, "NO_COLOR": "1"}) as trace:
            terminal.wait_for("Tracing ")
            server.connect().pipeline([nfs.null() for _ in range(1200)])
            terminal.wait_for(" s of 3600 s: 1,200 calls, 0 in flight, 0 lost events")
            trace.send_signal(signal.SIGINT)
            assert trace.wait(PATIENCE) == 0

        lines = terminal.visible_lines()
        assert lines[0].startswith("Tracing ") and lines[1].startswith("Traced ")
        assert not any("3600 s:" in line for line in lines)


@pytest.mark.parametrize("command", ["report", "diff"])
def test_reading_shows_progress_on_a_terminal_and_erases_it_before_a_warning(command):
    # A capture of frames that are not IP, which goes on for as long as the test likes and is then cut short.
    packet = bytes.fromhex("01000000 00000000 00800000 00800000") + bytes(0x8000)
    with PseudoTerminal() as terminal:
        with background(RPCSCOPE, command, "-", SAMPLE, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                        stderr=terminal.device, env=ENVIRONMENT, bufsize=0) as process:
            process.stdin.write(PCAP_HEADER)
            wait_until(lambda: process.stdin.write(packet) and "Reading" in terminal.text(), "progress")
            process.stdin.write(packet[:100])
            process.stdin.close()
            assert process.wait(PATIENCE) == 0

        assert re.search(r"\r\x1b\[KReading: [\d.]+[KM]iB\r", terminal.text())
        *warnings, last = terminal.visible_lines()
        assert warnings and all(line.startswith("rpcscope: warning: ") for line in warnings) and last == ""


def test_reading_a_file_shows_the_share_that_is_done(tmp_path):
    # A hole takes no space, and reads as more empty packets than the test waits for.
    with tempfile.NamedTemporaryFile(dir=tmp_path) as capture, PseudoTerminal() as terminal:
        capture.write(PCAP_HEADER)
        capture.truncate(64 << 30)
        with background(RPCSCOPE, "report", capture.name, stderr=terminal.device, env=ENVIRONMENT):
            terminal.wait_for("% of 64.0GiB")

"""`rpcscope serve`: its metrics, its HTTP, and a real Prometheus."""

import math
import re
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from labs import nested, nfs, prometheus, scenarios
from labs.ganesha import Ganesha
from labs.process import PATIENCE, run, wait_until
from labs.replay import rpcscope
from labs.rpc import Connection, call_message, next_xid
from labs.serve import Serve, fetch


def test_promtool_accepts_the_configuration_and_tests_the_rules():
    run("promtool", "check", "config", "--lint-fatal", prometheus.SHIPPED / "prometheus.yml")
    tests = Path(__file__).with_name("prometheus_rules_test.yml")
    run("promtool", "test", "rules", tests)
    rules = (prometheus.SHIPPED / "rpcscope-rules.yml").read_text()
    assert set(re.findall(r"alert: (\w+)", rules)) == set(re.findall(r"alertname: (\w+)", tests.read_text()))


def test_prometheus_adds_up_two_servers(ganesha_on_disk, tmp_path):
    first = ganesha_on_disk
    with Ganesha(second=True) as second, \
            Serve("-p", first.pid, "--per-peer", 10, "--capture-over", "200ms", "--capture-dir", tmp_path,
                  "--capture-interval", 0) as serve_first, \
            Serve("-p", second.pid, listen="[::1]:0") as serve_second, \
            prometheus.running(serve_first.address, serve_second.address):
        wait_until(lambda: prometheus.query("sum(up)") == [2], "Prometheus to scrape both")
        # A MOUNT, a CREATE, the RENAME and 8 LOOKUPs.
        convoy = scenarios.convoy(first)
        calls = {first: 11, second: 0}
        for server, count in ((first, 300), (second, 700)):
            root, client = server.mount(), server.connect()
            client.pipeline([nfs.getattr_(root) for _ in range(count)])
            client.call(nfs.lookup(root, "absent"))
            calls[server] += 1 + count + 1

        served = 'rpcscope_calls_total{role="server"}'
        wait_until(lambda: prometheus.query(f"sum({served}) >= {sum(calls.values())}"), "all calls to count")
        for server, serve in ((first, serve_first), (second, serve_second)):
            own = served.replace("}", f', instance="{serve.address}"}}')
            assert prometheus.query(f"sum({own})") == [calls[server]]
        assert prometheus.query('sum(rpcscope_call_duration_seconds_count{procedure="GETATTR"})') == [1000]

        def has_data(example):
            # A rate needs growth between two scrapes.
            for server in calls:
                server.mount()
            return any(map(math.isfinite, prometheus.query(example)))

        examples = prometheus.example_queries()
        assert len(examples) >= 10
        for example in examples:
            wait_until(lambda: has_data(example), f"data for {example}")
        rules = [rule for group in prometheus.api("rules")["groups"] for rule in group["rules"]]
        assert rules and {rule["health"] for rule in rules} == {"ok"}
        metrics, plain = serve_first.wait_for(1, "finding", id="slow_storage"), serve_second.scrape()

    run("promtool", "check", "metrics", stdin=metrics.text)
    names = {name for name, _ in metrics.samples}
    assert all(name in names for rule in rules for name in re.findall(r"rpcscope_(\w+)", rule["query"]))
    manual = (prometheus.SHIPPED.parent / "serve.md").read_text()
    assert all(f"`{name}`" in manual for name in re.findall(r"# TYPE rpcscope_(\w+)", metrics.text))
    findings = (prometheus.SHIPPED.parent / "findings.md").read_text().partition("## Thresholds")[0]
    assert plain.values_of("id") == set(re.findall(r"^\| `(\w+)`", findings, re.MULTILINE))

    blocked = convoy.blocked_ns / 1e9
    assert metrics.sum("phase_seconds_total", procedure="RENAME", phase="io") >= 0.9 * blocked
    assert metrics.sum("phase_seconds_total", procedure="LOOKUP", phase="lock") >= 8 * 0.9 * blocked
    assert metrics.sum("lock_wait_seconds_total", kind="rwlock") >= 8 * 0.9 * blocked
    assert metrics.sum("call_duration_seconds_bucket", procedure="RENAME", le="0.25") == 0
    assert metrics.sum("phase_seconds_total") == pytest.approx(metrics.sum("call_duration_seconds_sum"))
    assert plain.sum("errors_total") == plain.sum("errors_total", status="NFS3ERR_NOENT") == 1
    assert plain.sum("failed_calls_total", procedure="LOOKUP") == 1
    assert plain.sum("request_bytes_total", procedure="GETATTR") == 700 * len(nfs.getattr_(root))
    assert not plain.values_of("peer")


def test_invented_procedures_and_peers_fold_into_other(ganesha):
    def invented(number):
        return [(400000 + number, 1, 0), (nfs.NFS_PROGRAM, 5 + number, 1), (nfs.NFS_PROGRAM, 3, 22 + number)
                ][number % 3]

    root = ganesha.mount()
    with Serve("-p", ganesha.pid, "--per-peer", 3) as serve:
        for number in range(10000):
            with Connection(ganesha.nfs_port, transport="udp",
                            source=f"127.1.{number // 250}.{1 + number % 250}") as client:
                client.call(call_message(next_xid(), *invented(number)))
        for host in range(1, 6):
            ganesha.connect(source=f"127.2.0.{host}").call(nfs.getattr_(root))
            serve.wait_for(host, "calls_total", procedure="GETATTR")
        metrics = serve.wait_for(10005, "calls_total")

    assert metrics.sum("calls_total", procedure="other") == 10000
    assert metrics.sum("calls_total") == metrics.sum("peer_calls_total") == 10005
    assert metrics.values_of("program") == {"nfs", "other"}
    assert {version for version in metrics.values_of("version") if "." not in version} == {"3", "other"}
    assert metrics.values_of("procedure") == {"GETATTR", "other"}
    assert metrics.values_of("peer") == {"127.2.0.1", "127.2.0.2", "127.2.0.3", "other"}
    assert len(metrics.samples) < 300


def test_bad_scrapers_hold_up_neither_tracing_nor_good_ones(ganesha):
    with Serve("-p", ganesha.pid) as serve, ExitStack() as scrapers:
        def scraper(request):
            client = scrapers.enter_context(socket.socket())
            client.settimeout(PATIENCE)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            client.connect(("127.0.0.1", serve.port))
            client.sendall(request)
            return client

        # Every procedure of NFSv3 gets its series, which makes the page larger than a socket's buffers.
        for number in range(22):
            ganesha.connect().call(nfs.call(number))
        serve.wait_for(22, "calls_total")
        # Silent, half-way through a request, and never reading the reply.
        stalled = [scraper(request) for _ in range(50)
                   for request in (b"", b"GET /metrics HTTP/1.1\r\nHost", b"GET /metrics HTTP/1.1\r\n\r\n")]
        assert stalled[0].recv(1) == b""
        for request, status in [(b"\x16\x03\x01\x02\x00", b"400"),
                                (b"POST /metrics HTTP/1.1\r\n\r\n", b"405"),
                                (b"GET /metrics HTTP/1.1\r\nX: " + b"x" * 9000, b"431"),
                                (b"GET /../etc/passwd HTTP/1.1\r\n\r\n", b"404")]:
            assert scraper(request).recv(12) == b"HTTP/1.1 " + status

        ganesha.connect().pipeline([nfs.null() for _ in range(2000)])
        metrics = serve.wait_for(2001, "calls_total", procedure="NULL")
        assert (metrics.sum("calls_total", procedure="NULL"), metrics.sum("lost_events_total")) == (2001, 0)


def test_the_port_is_not_shared_and_serve_ends_with_its_target(ganesha):
    with Serve("-p", ganesha.pid, listen=":0") as serve:
        for host in ("127.0.0.1", "[::1]"):
            assert "\nrpcscope_targets_up 1\n" in fetch(f"http://{host}:{serve.port}/metrics")
        result = rpcscope("serve", "-p", ganesha.pid, "--listen", f"127.0.0.1:{serve.port}")
        assert result.returncode == 1 and "Tracing" not in result.stderr
        assert f"cannot listen on 127.0.0.1:{serve.port}: Address already in use\nhint: " in result.stderr

        ganesha.process.kill()
        assert serve.process.wait(PATIENCE) == 0


@pytest.mark.parametrize("options, status, cause", [
    (["--listen", "9749"], 2, "HOST:PORT"),
    (["--listen", "::1:9749"], 2, "[::1]:9749"),
    (["--listen", ":65536"], 2, "no port"),
    (["--listen", "192.0.2.1:9749"], 1, "cannot listen on 192.0.2.1:9749"),
    (["--per-peer", "10001"], 2, "10000"),
    (["--capture-over", "500ms"], 2, "--capture-over needs --capture-dir"),
    (["--capture-over", "0", "--capture-dir", "/run"], 2, "every call"),
    (["--capture-quota", "512", "--capture-dir", "/run"], 2, "out of range"),
    (["--capture-dir", "/dev/null"], 1, "/dev/null"),
])
def test_bad_options_are_explained(options, status, cause):
    result = rpcscope("serve", "--comm", "no-such-daemon", *options)
    assert result.returncode == status
    assert cause in result.stderr and "hint: " in result.stderr and "Tracing" not in result.stderr


def test_waiting_for_a_daemon_and_following_it():
    """In a pid namespace, so that the machine's own servers cannot be found."""
    unshare = ["unshare", "--pid", "--mount-proc", "--kill-child"]
    command = unshare + nested.pytest_command("nested/serve_restart.py")
    subprocess.run(command, check=True, timeout=5 * PATIENCE)

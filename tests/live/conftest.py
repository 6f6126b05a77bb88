"""Puts the whole run in its own namespaces, and decides whether live tests can run here."""

import os
import signal

import pytest

pytest.register_assert_rewrite("labs")

from labs import bpf, isolation  # noqa: E402
from labs.ganesha import Ganesha  # noqa: E402
from labs.process import PATIENCE, LabError  # noqa: E402

LONGEST_TEST = 15 * PATIENCE


def pytest_configure(config):
    config.addinivalue_line("markers", "outside_data: needs files outside the checkout, so CI may skip it")
    # So that the labs are taken down, and the tests so far are reported.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol():
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"still running after {LONGEST_TEST:.0f} s"))
    signal.setitimer(signal.ITIMER_REAL, LONGEST_TEST, PATIENCE)
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)


@pytest.fixture(scope="session", autouse=True)
def live_machine():
    if obstacle := bpf.obstacle():
        pytest.skip(f"cannot load BPF: {obstacle}")
    try:
        isolation.isolate()
    except LabError as error:
        pytest.skip(str(error))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true" and not item.get_closest_marker("outside_data"):
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure in CI: {report.longrepr}"


@pytest.fixture(params=["auto", "syscalls"])
def hooks(request, monkeypatch):
    """Runs a test on the kernel's best hooks, and again on those that every kernel has."""
    if request.param != "auto":
        monkeypatch.setenv("RPCSCOPE_HOOKS", request.param)


@pytest.fixture
def ganesha():
    with Ganesha() as server:
        yield server


@pytest.fixture
def ganesha_on_disk():
    with Ganesha(disk=True) as server:
        yield server

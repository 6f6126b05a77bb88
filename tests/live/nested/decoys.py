"""Run by test_guards.py, as the first process of a pid namespace."""

import os
from contextlib import ExitStack

import pytest

from labs import decoys, nfs
from labs.decoys import CAPPED, as_user
from labs.fixture import BINARY, Call, Fixture
from labs.ganesha import Ganesha
from labs.privileges import NOBODY
from labs.process import wait_until
from labs.serve import Serve

CALLS = 500
SOMEBODY = 4242
CONTAINER = ["unshare", "--pid", "--fork", "--kill-child"]


@pytest.fixture(autouse=True)
def own_pid_namespace():
    assert os.getpid() == 1 and os.readlink("/proc/self") == "1", "the machine's own servers are in sight"


def expect_calls(ganesha, totals):
    """Makes more, after which each instance of serve must have counted exactly its total."""
    ganesha.connect().pipeline([nfs.null() for _ in range(CALLS)])
    for serve, total in totals.items():
        metrics = serve.wait_for(total, "calls_total", role="server", procedure="NULL")
        assert metrics.sum("calls_total", role="server", procedure="NULL") == total


def expect_targets(serve, count):
    wait_until(lambda: serve.scrape().sum("targets_up") == count, f"{count} targets")


def expect_passed_over(serve, count):
    metrics = serve.wait_for(count, "missed_total", what="passed_over_processes")
    assert metrics.sum("missed_total", what="passed_over_processes") == count


def test_another_users_programs_do_not_hold_up_the_server():
    with Serve(wrapper=CAPPED) as serve, ExitStack() as stack:
        for damage in (decoys.doubling_symbol, decoys.huge_symbol_table, decoys.huge_debug_link):
            program = stack.enter_context(decoys.copy_of())
            damage(program)
            before = serve.scrape().sum("missed_total", what="symbol_limits")
            stack.enter_context(decoys.running(program, as_user(NOBODY), restless=True))
            serve.wait_for(before + 1, "missed_total", what="symbol_limits")
        with Ganesha() as ganesha:
            expect_calls(ganesha, {serve: CALLS})
            expect_targets(serve, 1)
            expect_passed_over(serve, 3)
        assert decoys.peak_bytes(serve.process.pid) < 256 << 20
        assert f"--trust-uid {NOBODY}" in serve.stderr()


def test_another_users_crowd_takes_no_slot_from_the_server():
    with decoys.copy_of() as program, Serve(wrapper=CAPPED) as early, \
            decoys.running(program, as_user(NOBODY), processes=1100):
        with Ganesha() as ganesha:
            expect_calls(ganesha, {early: CALLS})
            with Serve(wrapper=CAPPED) as late:
                expect_calls(ganesha, {early: 2 * CALLS, late: CALLS})
                ganesha.restart()
                expect_calls(ganesha, {early: 3 * CALLS, late: 2 * CALLS})
                for serve in (early, late):
                    expect_targets(serve, 1)
                    expect_passed_over(serve, 1100)


def test_a_server_that_found_no_slot_gets_one_that_is_given_back():
    with decoys.copy_of() as program, Serve(wrapper=CAPPED) as serve, ExitStack() as crowd:
        crowd.enter_context(decoys.running(program, processes=1100))
        with Ganesha() as ganesha:
            expect_passed_over(serve, 1100 + 1 - 1024)
            crowd.close()
            expect_targets(serve, 1)
            expect_calls(ganesha, {serve: CALLS})


def test_a_user_has_a_share_of_processes_and_threads():
    with decoys.copy_of() as program, decoys.running(program, as_user(NOBODY), processes=70), \
            decoys.running(program, as_user(NOBODY - 1), threads=4097), Serve(wrapper=CAPPED) as serve, \
            decoys.copy_of(BINARY) as server_program, \
            Fixture(launch=[*as_user(SOMEBODY), server_program]) as server:
        expect_targets(serve, 64 + 1)
        expect_passed_over(serve, 6 + 1)
        server.exchange(server.connect(), Call())
        assert serve.wait_for(1, "calls_total").sum("calls_total") == 1


def test_trusted_users_servers_are_traced_beside_roots():
    launches = [[], [*CONTAINER, *as_user(SOMEBODY)], as_user(999), as_user(SOMEBODY + 1)]
    own_container = [*as_user(NOBODY), "unshare", "--user", "--map-root-user", *CONTAINER[1:]]
    with decoys.copy_of() as decoy, decoys.copy_of(BINARY) as program, ExitStack() as stack:
        serve = stack.enter_context(Serve("--trust-uid", SOMEBODY + 1, wrapper=CAPPED))
        servers = [stack.enter_context(Fixture(launch=[*launch, program])) for launch in launches]
        stack.enter_context(decoys.running(decoy, own_container))
        expect_passed_over(serve, 1)
        expect_targets(serve, len(servers))
        for server in servers:
            server.exchange(server.connect(), Call())
        assert serve.wait_for(len(servers), "calls_total").sum("calls_total") == len(servers)

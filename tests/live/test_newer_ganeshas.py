"""A selection of the Ganesha tests, on the builds of newer Debian suites. RPCSCOPE_GANESHA runs any other."""

import re

import pytest
import test_causes_storage
import test_files
import test_fixture_framing
import test_ganesha_calls
import test_ganesha_waits
import test_holders
import test_inferred_names

from labs import ganesha_builds, nfs, rpc, scenarios
from labs.ganesha import Ganesha
from labs.tracer import Tracer


@pytest.fixture(params=ganesha_builds.SUITES)
def suite(request):
    if obstacle := ganesha_builds.obstacle(request.param):
        pytest.skip(obstacle)
    return request.param


@pytest.fixture
def server(suite):
    with Ganesha(disk=True, suite=suite) as running:
        yield running


def test_calls_equal_tsharks(server, tmp_path):
    chosen = [test_ganesha_calls.WORKLOADS[name] for name in ("v4.1", "v3-tcp")]

    def workload(*arguments):
        for part, _ in chosen:
            part(*arguments)

    statuses = set().union(*(statuses for _, statuses in chosen))
    test_ganesha_calls.test_calls_equal_tsharks(server, tmp_path, workload, statuses)


def test_convoy_has_its_holder_and_inferred_names(server):
    with Tracer(server.pid) as trace:
        convoy = scenarios.convoy(server)

    test_holders.check_rename_is_blamed(trace, convoy)
    assert trace.report["locks"][0]["name"] == "~content_lock"
    assert re.search(r"for \w+->content_lock in ~?mdc\w+ \(mdcache_\w+\.c:\d+\), held by RENAME",
                     test_inferred_names.convoy_sentence(trace.report))


def test_idle_workers_are_not_contention(server):
    test_ganesha_waits.test_workers_that_wait_between_calls_are_not_contention(server)
    test_ganesha_waits.test_an_idle_server_shows_no_contention(server)


def test_exhausted_pool(suite):
    with Ganesha(disk=True, in_memory=True, suite=suite,
                 core_options=f"RPC_Ioq_ThrdMax = {test_causes_storage.WORKERS};") as server:
        test_causes_storage.test_exhausted_pool_is_an_effect_of_what_occupies_it(server, "ended")


def test_handles_give_export_and_inode(server, tmp_path):
    test_files.test_a_file_has_one_row_over_both_versions(test_files.trace_mix(server, tmp_path))


def test_calls_after_a_proxy_header(suite):
    with Ganesha(suite=suite, core_options="HAProxy_Hosts = 127.0.0.1;") as server:
        with Tracer(server.pid) as trace:
            client, calls = server.connect(), [nfs.null() for _ in range(3)]
            client.socket.sendall(test_fixture_framing.proxy_v2_header() + rpc.record(calls[0]))
            client.receive()
            for call in calls[1:]:
                client.call(call)

    assert [(call["xid"], call["outcome"], call["request_bytes"]) for call in trace.calls] == [
        (rpc.xid_of(call), "answered", len(call)) for call in calls]

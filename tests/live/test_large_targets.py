"""What a trace reads and keeps does not grow with a target's libraries or descriptors."""

from labs.paths import BUILD
from labs.process import run
from labs.tracer import Tracer
from labs.tracer_state import peak_memory_mib
from scale.measure_start import large_target


def memory_to_trace(blocked):
    with large_target("--libraries", 24, "--functions", 15_000, "--blocked", blocked) as (_, pids):
        with Tracer(pids) as trace:
            return peak_memory_mib(trace.process.pid)


def test_large_libraries_take_little_memory_even_with_a_thread_in_each():
    # Their symbols and call frames come to 3 MiB each.
    assert memory_to_trace(blocked=24) < memory_to_trace(blocked=0) + 16


def test_descriptors_are_read_only_while_a_socket_has_no_known_owner():
    assert "[  PASSED  ]" in run("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$0"',
                                 BUILD / "tests/scale/socket_table_test")

"""What /proc and the kernel's socket tables say of a server, so that a test can wait for a state."""

import platform
import re
import time
from pathlib import Path

from .process import run, wait_until
from .rpc import Connection

_FUTEX = {"x86_64": "202", "aarch64": "98"}
# A waiter on a write-locked rwlock passes 3 to futex. With glibc 2.36, a mutex passes 2 and a condition
# variable 0.
_WRITE_LOCKED = "0x3"


def _thread_files(pid: int, name: str) -> dict[str, str]:
    contents = {}
    for path in Path(f"/proc/{pid}/task").glob(f"*/{name}"):
        try:
            contents[path.parent.name] = path.read_text()
        except (FileNotFoundError, ProcessLookupError):
            continue  # the thread has exited
    return contents


def thread_states(pid: int) -> dict[str, str]:
    """Each thread's id and its state: R for runnable, T for stopped, and so on."""
    return {thread: stat.rpartition(") ")[2][:1] for thread, stat in _thread_files(pid, "stat").items()}


def settle(pid: int, timeout: float = 5) -> None:
    """Lets each runnable thread finish what it is doing, unless it never blocks.

    A client can have its reply before the server's send has returned, and the call is open until then.
    """
    def runnable() -> set[str]:
        return {thread for thread, state in thread_states(pid).items() if state == "R"}

    deadline = time.monotonic() + timeout
    pending = runnable()
    while pending and time.monotonic() < deadline:
        time.sleep(0.005)
        pending &= runnable()


def run_queue_ns(pid: int) -> int:
    """How long the living threads have waited for a processor."""
    return sum(int(text.split()[1]) for text in _thread_files(pid, "schedstat").values())


def frozen_threads(pid: int) -> int:
    """How many threads wait for a file system to thaw."""
    # Which of these frames show depends on the kernel's version and on what was inlined.
    frames = re.compile("percpu_rwsem_wait|percpu_down_read|mnt_want_write")
    return sum(bool(frames.search(stack)) for stack in _thread_files(pid, "stack").values())


def pipe_waiters(pid: int) -> int:
    """How many threads wait to read or write a pipe."""
    return sum("pipe_" in function for function in _thread_files(pid, "wchan").values())


def futex_waiters(pid: int, address: int) -> set[int]:
    """The threads that wait on the futex at this address."""
    waiting = [_FUTEX[platform.machine()], hex(address)]
    return {int(thread) for thread, call in _thread_files(pid, "syscall").items()
            if call.split()[:2] == waiting}


def rwlock_waiters(pid: int) -> list[int]:
    """For each thread that waits for a rwlock's writer, the address of its futex."""
    calls = [text.split() for text in _thread_files(pid, "syscall").values()]
    return [int(call[1], 16) for call in calls
            if call[0] == _FUTEX[platform.machine()] and call[3] == _WRITE_LOCKED]


def _socket_details(local_port: int, peer_port: int) -> str:
    return run("ss", "-Htni", f"sport = :{local_port} and dport = :{peer_port}")


def unread_bytes(local_port: int, peer_port: int) -> int:
    return int(_socket_details(local_port, peer_port).split()[1])


def server_retransmissions(connection: Connection) -> int:
    total = re.search(r"\bretrans:\d+/(\d+)", _socket_details(connection.server_port, connection.port))
    return int(total[1]) if total else 0


def server_queues(connection: Connection) -> tuple[int, int] | None:
    """The bytes unread and unsent on the server's end of a TCP connection, if that is still open."""
    row = _socket_details(connection.server_port, connection.port).split()
    return (int(row[1]), int(row[2])) if row else None


def wait_until_read(connection: Connection) -> None:
    """Waits until the server has read every byte sent over this TCP connection."""
    def delivered() -> bool:
        return _socket_details(connection.port, connection.server_port).split()[2] == "0"

    wait_until(delivered, "the server's host to acknowledge")
    wait_until(lambda: (queues := server_queues(connection)) and queues[0] == 0, "the server to read")


def wait_until_closed(connection: Connection) -> None:
    """Waits until the server's host knows that the client has gone."""
    wait_until(lambda: "ESTAB" not in _socket_details(connection.server_port, connection.port),
               "the server's end to close")


def network_counter(name: str) -> int:
    """A counter of this network namespace, by nstat's name for it."""
    rows = run("nstat", "--ignore", "--noupdate", "--zeros", name).splitlines()
    return int(rows[-1].split()[1])

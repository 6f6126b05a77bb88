"""Puts a test's processes ahead of whatever else the machine runs, or behind it."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from .observe import thread_states
from .process import background, wait_until

# Runs a command without the favour that it would inherit.
ORDINARY = ["chrt", "--other", "0"]


def _for_each_thread(action: Callable[[int], None], *pids: int) -> None:
    for pid in pids:
        for thread in thread_states(pid):
            with suppress(ProcessLookupError):
                action(int(thread))


def _favour(thread: int) -> None:
    try:
        os.sched_setscheduler(thread, os.SCHED_RR, os.sched_param(1))
    except PermissionError:  # this control group has no real-time budget
        os.setpriority(os.PRIO_PROCESS, thread, -20)


def _restore(thread: int) -> None:
    os.sched_setscheduler(thread, os.SCHED_OTHER, os.sched_param(0))
    os.setpriority(os.PRIO_PROCESS, thread, 0)


@contextmanager
def favoured(*pids: int) -> Iterator[None]:
    """Other load does not delay these processes, this one, or any that it starts. For light work only."""
    try:
        _for_each_thread(_favour, os.getpid(), *pids)
        yield
    finally:
        _for_each_thread(_restore, os.getpid(), *pids)


@contextmanager
def stopped(pid: int) -> Iterator[None]:
    """Keeps a process from running at all."""
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_until(lambda: set(thread_states(pid).values()) == {"T"}, f"process {pid} to stop")
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def confine(pid: int) -> int:
    """Moves every thread to one processor, and returns its number."""
    processor = min(os.sched_getaffinity(0))
    _for_each_thread(lambda thread: os.sched_setaffinity(thread, {processor}), pid)
    return processor


@contextmanager
def starved(pid: int, loops: int = 4) -> Iterator[None]:
    """Leaves a process the least share of one processor, beside busy loops."""
    processor = confine(pid)
    with ExitStack() as cleanup:
        for _ in range(loops):
            cleanup.enter_context(background("taskset", "-c", processor, "sh", "-c", "while :; do :; done"))
        cleanup.callback(_for_each_thread, _restore, pid)
        _for_each_thread(lambda thread: os.setpriority(os.PRIO_PROCESS, thread, 19), pid)
        yield

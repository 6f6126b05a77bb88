"""Clients that keep calling while a test does something else."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from . import nfs
from .ganesha import Ganesha
from .rpc import Connection

BYSTANDER = "127.0.0.9"


@contextmanager
def repeating(*actions: Callable[[], object], pause: float = 0) -> Iterator[None]:
    """Repeats each action on a thread of its own. The block's end waits for those under way."""
    enough = threading.Event()

    def repeat(action: Callable[[], object]) -> None:
        action()
        while not enough.wait(pause):
            action()

    with ThreadPoolExecutor(len(actions)) as pool:
        loops = [pool.submit(repeat, action) for action in actions]
        try:
            yield
        finally:
            enough.set()
    for loop in loops:
        loop.result()


@contextmanager
def bystanders(server: Ganesha) -> Iterator[None]:
    """Two clients at BYSTANDER make quick calls to the MEM export, and far outnumber a fault's victims."""
    def ask(client: Connection) -> None:
        nfs.succeeded(client.call(nfs.getattr_(root)))

    root = server.mount()
    with server.connect(source=BYSTANDER) as one, server.connect(source=BYSTANDER) as other:
        with repeating(partial(ask, one), partial(ask, other), pause=0.004):
            yield

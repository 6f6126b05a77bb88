"""Controls tests/fixtures/afs_faults.c, a library that plants faults inside the fileserver."""

import os
import select
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from .paths import BUILD
from .process import PATIENCE, LabError


class Faults:
    """`with Faults() as faults, Cell(faults=faults):`. A fault strikes at the 32nd packet of a reply."""

    library = BUILD / "tests/fixtures/libafs_faults.so"

    def __enter__(self) -> "Faults":
        commands, self._commands = os.pipe()
        self._answers, answers = os.pipe()
        self.descriptors = [commands, answers]
        self.environment = [f"AFS_FAULT_COMMANDS={commands}", f"AFS_FAULT_ANSWERS={answers}"]
        return self

    def __exit__(self, *_: object) -> None:
        for descriptor in (self._commands, self._answers, *self.descriptors):
            os.close(descriptor)

    def listener_locked_out(self) -> AbstractContextManager[None]:
        """sweep_peers holds peer_table_lock, which the listener needs for an ACK."""
        return self._planted(b"h")

    def sender_muted(self) -> AbstractContextManager[None]:
        """The rest of the reply vanishes before it reaches the kernel."""
        return self._planted(b"m")

    def wait_until_struck(self) -> None:
        self._await(b"!")

    @contextmanager
    def _planted(self, command: bytes) -> Iterator[None]:
        self._command(command)
        try:
            yield
        finally:
            self._command(b".")

    def _command(self, command: bytes) -> None:
        os.write(self._commands, command)
        self._await(command)

    def _await(self, answer: bytes) -> None:
        while select.select([self._answers], [], [], PATIENCE)[0]:
            if os.read(self._answers, 1) == answer:
                return
        raise LabError(f"the fileserver's fault library did not answer {answer!r}")

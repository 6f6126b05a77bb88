"""A terminal that keeps every byte written to it."""

import os
import select
import termios

from .process import wait_until

ENVIRONMENT = {"PATH": os.environ["PATH"], "TERM": "xterm"}


class PseudoTerminal:
    """Give `device` to a command as its standard output or error."""

    def __enter__(self) -> "PseudoTerminal":
        self._reader, self.device = os.openpty()
        self._descriptors = [self._reader, self.device]
        self._received = b""
        return self

    def __exit__(self, *_: object) -> None:
        for descriptor in self._descriptors:
            os.close(descriptor)

    def text(self) -> str:
        while select.select([self._reader], [], [], 0)[0]:
            self._received += os.read(self._reader, 65536)
        return self._received.decode()

    def wait_for(self, text: str) -> None:
        wait_until(lambda: text in self.text(), f"{text!r} on the terminal")

    def visible_lines(self) -> list[str]:
        """What is left of each line after the last time that it was erased."""
        return [line.rpartition("\r\x1b[K")[2] for line in self.text().split("\r\n")]

    def press(self, keys: str) -> None:
        os.write(self._reader, keys.encode())

    def has_unread_keys(self) -> bool:
        return bool(select.select([self.device], [], [], 0)[0])

    def stall(self) -> None:
        """As Ctrl-S does: every write waits from now on."""
        termios.tcflow(self.device, termios.TCOOFF)

    def hang_up(self) -> None:
        self._descriptors.remove(self._reader)
        os.close(self._reader)

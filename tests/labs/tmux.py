"""An interactive shell in a private tmux server, whose screen a test can read and type into."""

import os
import re
import shlex
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from .process import Argument, LabError, background, run, wait_until

PROMPT = "ready>"


class Tmux:
    def __init__(self, columns: int = 80, rows: int = 24) -> None:
        self._size = ("-x", columns, "-y", rows)

    def __enter__(self) -> "Tmux":
        with ExitStack() as self._cleanup:
            directory = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tmux-")))
            socket = directory / "socket"
            self._tmux: list[Argument] = ["tmux", "-u", "-f", "/dev/null", "-S", socket]
            environment = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "PS1": PROMPT + " "}
            self._cleanup.enter_context(background(*self._tmux, "-D", env=environment))
            wait_until(lambda: f"{socket}\n" in Path("/proc/net/unix").read_text(), "tmux to listen")
            self._run("set-option", "-g", "status", "off")
            # Unlike bash, dash leaves the terminal's modes as a command left them.
            self._run("new-session", "-d", *self._size, "dash", "-i")
            self.wait_for(PROMPT)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def press(self, *keys: str) -> None:
        """Keys by tmux's names, such as "q", "Enter" and "C-z"."""
        self._run("send-keys", *keys)

    def type_line(self, text: str) -> None:
        self._run("send-keys", "-l", text)
        self.press("Enter")

    def start(self, *command: Argument) -> None:
        self.type_line(shlex.join(map(str, command)))

    def resize(self, columns: int, rows: int) -> None:
        self._run("resize-window", "-x", columns, "-y", rows)

    def screen(self, *, colours: bool = False) -> str:
        return self._run("capture-pane", "-p", *(["-e"] if colours else []))

    def wait_until(self, condition: Callable[[str], object], what: str) -> str:
        """The first screen that meets the condition."""
        try:
            return wait_until(lambda: screen if condition(screen := self.screen()) else None, what)
        except LabError as error:
            raise LabError(f"{error}:\n{self.screen()}") from None

    def wait_for(self, *patterns: str) -> str:
        """The first screen that matches all these regular expressions."""
        return self.wait_until(lambda screen: all(re.search(each, screen, re.M) for each in patterns),
                               " and ".join(patterns))

    def job(self) -> int:
        """The pid of the shell's only child."""
        shell = self._show("#{pane_pid}")
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())

    def modes(self) -> tuple[str, str]:
        """All that a full-screen program changes, and must put back."""
        return (self._show("alternate=#{alternate_on} cursor=#{cursor_flag} wrap=#{wrap_flag}"),
                run("stty", "--all", "--file", self._show("#{pane_tty}")))

    def _show(self, template: str) -> str:
        return self._run("display-message", "-p", template).strip()

    def _run(self, *words: Argument) -> str:
        return run(*self._tmux, *words)

"""Runs the real `rpcscope serve` around a block of code, and reads its metrics."""

import re
import sys
import tempfile
import urllib.request
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from .isolation import require_isolation
from .paths import RPCSCOPE
from .process import PATIENCE, Argument, LabError, background, wait_until

Labels = frozenset[tuple[str, str]]


def fetch(url: str) -> str:
    """The page, whatever proxy the environment names."""
    require_isolation()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=PATIENCE) as reply:
        return str(reply.read().decode())


class Metrics:
    """One scrape. Names are without their `rpcscope_`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.samples: dict[tuple[str, Labels], float] = {}
        for name, labels, value in re.findall(r"^rpcscope_(\w+)(\{.*\})? (\S+)$", text, re.MULTILINE):
            key = (name, frozenset(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)))
            assert key not in self.samples, f"{key} appears twice"
            self.samples[key] = float(value)

    def sum(self, metric: str, **labels: str) -> float:
        """Of the series that have these labels."""
        return sum(value for (name, own), value in self.samples.items()
                   if name == metric and own >= frozenset(labels.items()))

    def values_of(self, label: str) -> set[str]:
        return {value for _, labels in self.samples for key, value in labels if key == label}

    def check_follows(self, earlier: "Metrics") -> None:
        for key, value in earlier.samples.items():
            if key[0].endswith(("_total", "_bucket", "_sum", "_count")):
                assert self.samples[key] >= value, f"{key} went down"


class Serve:
    """`with Serve(*options) as serve:` traces for the whole block, and must then end cleanly on SIGTERM.

    Every scrape checks that no counter has gone down or away since the one before.
    """

    def __init__(self, *options: Argument, listen: str = "127.0.0.1:0", wrapper: Sequence[Argument] = (),
                 status: int = 0) -> None:
        self._status = status
        self._command: list[Argument] = [*wrapper, RPCSCOPE, "serve", "--listen", listen, *options]
        self._latest = Metrics("")

    def __enter__(self) -> "Serve":
        require_isolation()
        with ExitStack() as self._cleanup:
            self._log = self._cleanup.enter_context(tempfile.NamedTemporaryFile(prefix="serve-"))
            self.process = self._cleanup.enter_context(background(*self._command, stderr=self._log))
            self.address = wait_until(self._announced_address, "rpcscope to attach", timeout=3 * PATIENCE)
            self.port = int(self.address.rpartition(":")[2])
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        with self._cleanup:
            if exception_type is None:
                self.stop()
            else:
                print(self.stderr(), file=sys.stderr)

    def stop(self) -> None:
        self.process.terminate()
        assert self.process.wait(PATIENCE) == self._status, self.stderr()

    def stderr(self) -> str:
        return Path(self._log.name).read_text()

    def scrape(self) -> Metrics:
        earlier, self._latest = self._latest, Metrics(fetch(f"http://{self.address}/metrics"))
        self._latest.check_follows(earlier)
        return self._latest

    def wait_for(self, least: float, metric: str, **labels: str) -> Metrics:
        """The first scrape in which those series add up to `least` or more."""
        wait_until(lambda: self.scrape().sum(metric, **labels) >= least, f"{metric} {labels} to be {least}")
        return self._latest

    def _announced_address(self) -> str | None:
        ended = self.process.poll() is not None
        line = re.search(r"^Tracing .*http://(.*)/metrics\n", self.stderr(), re.MULTILINE)
        if ended and not line:
            raise LabError(f"rpcscope exited with {self.process.returncode} before tracing:\n{self.stderr()}")
        return line[1] if line else None

"""A server that answers NULL calls in batches, far faster than Ganesha, and the client that keeps it busy."""

import subprocess
from contextlib import ExitStack

from .isolation import require_isolation
from .paths import BUILD
from .process import Argument, LabError, background, run

_PROGRAMS = BUILD / "tests" / "bench"


class FastServer:
    """`with FastServer() as server:` has it listening at `port` of 127.0.0.1, as the process `pid`."""

    def __enter__(self) -> "FastServer":
        require_isolation()
        with ExitStack() as cleanup:
            process = cleanup.enter_context(background(_PROGRAMS / "fast_server", stdout=subprocess.PIPE))
            if not (port := process.stdout and process.stdout.readline()):
                raise LabError("fast_server did not start")
            self.pid, self.port = process.pid, int(port)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def client_command(self, calls: int, *, per_second: int = 0, connections: int = 4,
                       depth: int = 64) -> list[Argument]:
        """A client that makes exactly that many calls, `depth` to a send. By default it sets no pace."""
        return [_PROGRAMS / "fast_client", self.port, connections, depth, calls, per_second]

    def make_calls(self, calls: int, **options: int) -> None:
        """Runs that client until every call has been answered."""
        run(*self.client_command(calls, **options))

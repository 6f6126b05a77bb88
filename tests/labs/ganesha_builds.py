"""The Ganesha that a lab runs: the machine's own, or one that scripts/fetch-ganesha has unpacked."""

import functools
import os
import re
from pathlib import Path

from .process import Argument, LabError, run

SUITES = ("trixie", "sid")
# None stands for the machine's own.
DEFAULT_SUITE = os.environ.get("RPCSCOPE_GANESHA") or None
PROGRAM = Path("/usr/bin/ganesha.nfsd")
_CACHE = Path(os.environ.get("RPCSCOPE_SUITES", "/var/cache/rpcscope/suites"))


def root_of(suite: str) -> Path:
    return _CACHE / suite


def obstacle(suite: str) -> str | None:
    return None if root_of(suite).is_dir() else f"{root_of(suite)} is missing: run scripts/fetch-ganesha"


def in_suite(suite: str | None, *command: Argument) -> list[Argument]:
    """A command that has the suite's /usr, so its loader, libraries and paths are as on such a host."""
    if suite is None:
        return list(command)
    if missing := obstacle(suite):
        raise LabError(missing)
    script = 'mount --no-mtab --bind "$0" /usr && exec "$@"'
    return ["unshare", "--mount", "--propagation=slave", "sh", "-c", script, root_of(suite) / "usr", *command]


@functools.cache
def release(suite: str | None) -> tuple[int, ...]:
    """(6, 5) for V6.5."""
    version = run(*in_suite(suite, PROGRAM, "-v"))
    if not (found := re.search(r"Release = V?(\d+(\.\d+)*)", version)):
        raise LabError(f"Ganesha gave no version: {version}")
    return tuple(map(int, found[1].split(".")))


def required_core_options(suite: str | None) -> str:
    """From V6 on, Ganesha exits without CAP_SYS_RESOURCE, which root may lack in a container."""
    return "allow_set_io_flusher_fail = true; " if release(suite) >= (6,) else ""

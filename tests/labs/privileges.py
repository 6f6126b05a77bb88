"""Commands that execute another one with fewer rights, or in surroundings that differ from the machine's."""

import sys
from collections.abc import Iterable
from pathlib import Path

NOBODY = 65534


def as_nobody(*capabilities: str) -> list[str]:
    """An ordinary user who holds only these, named as in "bpf"."""
    granted = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--pdeathsig=keep",
            *(f"--{kind}={granted}" for kind in ("inh-caps", "ambient-caps", "bounding-set"))]


def after_mounts(*script: str) -> list[str]:
    """The same process, after these shell commands in a mount namespace of its own."""
    return ["unshare", "--mount", "sh", "-ec", "\n".join([*script, 'exec "$@"']), "sh"]


def with_files(directory: str, files: dict[str, str]) -> list[str]:
    """The directory holds only these files. `$$` in its path is the process's own pid."""
    script = [f'mount --no-mtab -t tmpfs mock "{directory}"']
    for name, text in files.items():
        path = Path(directory, name)
        script += [f'mkdir -p "{path.parent}"', f"printf %s '{text}' >\"{path}\""]
    return after_mounts(*script)


def filtering_system_calls(mode: str, names: Iterable[str]) -> list[str]:
    """See system_call_filter.py. Its text is passed on, since the checkout may be out of reach by then."""
    source = Path(__file__).with_name("system_call_filter.py").read_text()
    return [sys.executable, "-I", "-c", source, mode, ",".join(names)]

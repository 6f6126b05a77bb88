"""A systemd unit's user, capabilities, system calls and writable paths, where systemd is not running."""

import functools
import shlex
from pathlib import Path

from .privileges import after_mounts, as_nobody, filtering_system_calls
from .process import run


@functools.cache
def _system_call_groups() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    members: list[str] = []
    for line in run("systemd-analyze", "syscall-filter", "--no-pager").splitlines():
        if line.startswith("@"):
            members = groups[line.strip()] = []
        elif line.startswith("#"):
            members = []
        elif line.strip() and not line.strip().startswith("#"):
            members.append(line.strip())
    return groups


def _expand(names: list[str]) -> set[str]:
    return {call for name in names
            for call in (_expand(_system_call_groups()[name]) if name.startswith("@") else [name])}


class UnitFile:
    def __init__(self, path: Path) -> None:
        lines = [line for line in path.read_text().splitlines() if "=" in line and not line.startswith("#")]
        self._settings = [line.split("=", 1) for line in lines]

    def values(self, key: str) -> list[str]:
        return [value for name, value in self._settings if name == key]

    def words(self, key: str) -> list[str]:
        return [word for value in self.values(key) for word in shlex.split(value)]

    def system_calls(self) -> set[str]:
        allowed: set[str] = set()
        for value in self.values("SystemCallFilter"):
            calls = _expand(value.lstrip("~").split())
            allowed = allowed - calls if value.startswith("~") else allowed | calls
        return allowed

    def command(self, root: Path, state: Path, options: list[str]) -> list[str]:
        """ExecStart of a package unpacked at `root`. It can write only to `state`, in /var/lib."""
        program, *arguments, variable = self.words("ExecStart")
        assert variable == "$RPCSCOPE_OPTIONS"
        (state_name,) = self.words("StateDirectory")
        private = f"/var/lib/private/{state_name}"  # A dynamic user's state lies behind a link.
        mounts = after_mounts(
            "mount -t tmpfs empty /var/lib", f"mkdir -p {private}", f"mount --bind {state} {private}",
            f"ln -s {private} /var/lib", "cd /",
            *(f"mount -o remount,bind,ro {path}" for path in ("/", "/sys", "/var/lib", "/run")))
        capabilities = [name.removeprefix("CAP_").lower() for name in self.words("AmbientCapabilities")]
        return [*mounts, *as_nobody(*capabilities), "--no-new-privs",
                *filtering_system_calls("only", self.system_calls()),
                f"{root}{program}", *arguments, *options]

"""A CPU quota for one of a lab's servers, under either version of control groups."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .process import LabError, run

_PERIOD_US = 100_000


def _mount_point(*selection: str) -> Path:
    return Path(run("findmnt", "--noheadings", "--first-only", "--output", "TARGET", *selection).strip())


def _group_of(pid: int) -> Path:
    """The process's group, in the hierarchy that has the cpu controller."""
    rows = [line.split(":", 2) for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines()]
    groups = {controller: path.lstrip("/") for _, names, path in rows for controller in names.split(",")}
    if "cpu" in groups:
        return _mount_point("--types", "cgroup", "--options", "cpu") / groups["cpu"]
    return _mount_point("--types", "cgroup2") / groups[""]


def _parent_for_quota(group: Path) -> Path:
    """In version 2, only a group that already hands the controller down can have a child with a quota."""
    if (group / "cpu.cfs_quota_us").exists():
        return group
    for candidate in (group, *group.parents):
        handed_down = candidate / "cgroup.subtree_control"
        if handed_down.exists() and "cpu" in handed_down.read_text().split():
            return candidate
    raise LabError(f"no control group at or above {group} can have a child with a CPU quota")


class Quota:
    def __init__(self, group: Path) -> None:
        self._group = group

    def throttled_periods(self) -> int:
        counters = dict(line.split() for line in (self._group / "cpu.stat").read_text().splitlines())
        return int(counters["nr_throttled"])


@contextmanager
def limited(pid: int, share: float) -> Iterator[Quota]:
    """Moves a process to a new group that may use this share of one processor."""
    home, quota_us = _group_of(pid), round(share * _PERIOD_US)
    group = _parent_for_quota(home) / f"rpcscope-lab-{pid}"
    group.mkdir()
    try:
        if (group / "cpu.max").exists():
            (group / "cpu.max").write_text(f"{quota_us} {_PERIOD_US}")
        else:
            (group / "cpu.cfs_period_us").write_text(str(_PERIOD_US))
            (group / "cpu.cfs_quota_us").write_text(str(quota_us))
        (group / "cgroup.procs").write_text(str(pid))
        yield Quota(group)
    finally:
        for member in (group / "cgroup.procs").read_text().split():
            (home / "cgroup.procs").write_text(member)
        group.rmdir()

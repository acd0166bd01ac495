"""The cores and memory that this process may use. In a container they are not all of the machine's."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def cores() -> int:
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _groups("cpu"):
        quota = _numbers(group, "cpu.max") or _numbers(group, "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if quota and quota[0] > 0:
            counts.append(math.ceil(quota[0] / quota[1]))
    return min(counts)


def free_memory(held: int = 0) -> int:
    """In bytes. `held` is what this process is known to take of its group's limit."""
    # A group's usage includes cached files, which give way, so only its limit counts.
    limits = (
        _numbers(each, "memory.max") or _numbers(each, "memory.limit_in_bytes") for each in _groups("memory")
    )
    return min([psutil.virtual_memory().available, *(limit[0] - held for limit in limits if limit)])


def _groups(controller: str) -> Iterator[Path]:
    """This process's control groups, of either version, and all above them."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                yield from (CGROUPS / controllers / folder for folder in (group, *group.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """Empty when a file is absent or says "max"."""
    try:
        return [int(word) for name in names for word in (group / name).read_text().split()]
    except (OSError, ValueError):
        return []

import os
from types import SimpleNamespace

import psutil
import pytest

from workup.core import host
from workup.core.settings import Settings
from workup.sandbox import capacity

GIGABYTE = 2**30


@pytest.mark.parametrize(
    ("membership", "files", "jobs"),
    [
        (None, {}, 12),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/b/memory.max": "max"}, 12),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "250000 100000"}, 3),
        ("0::/", {"memory.max": 8 * GIGABYTE}, 4),
        ("0::/", {"memory.max": 1000}, 1),
        (
            "3:cpu,cpuacct:/gone",
            {"cpu,cpuacct/cpu.cfs_quota_us": 500, "cpu,cpuacct/cpu.cfs_period_us": 100},
            5,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, 12),
        ("4:memory:/job", {"memory/job/memory.limit_in_bytes": 12 * GIGABYTE}, 6),
    ],
)
def test_counts_what_is_really_available(tmp_path, monkeypatch, membership, files, jobs):
    for name, text in {**files, "membership": membership}.items():
        if text:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(host, "CGROUPS", tmp_path)
    monkeypatch.setattr(host, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(12), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=64 * GIGABYTE))
    assert capacity.job_count(Settings()) == jobs
    assert capacity.job_count(Settings(jobs=40)) == 40

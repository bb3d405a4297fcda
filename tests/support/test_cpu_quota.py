"""Threads follow a container's CPU quota."""

import pytest

from steelyard.support import parallel
from steelyard.support.cpu_quota import cpu_quota

V1 = "5:cpuset:/\n3:cpu,cpuacct:/docker/a\n0::/\n"


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/\n", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "25000 50000\n"}, 1),
        ("0::/\n", {"cpu.max": "max 100000\n"}, None),
        ("0::/a/b\n", {"a/b/cpu.max": "800000 100000\n", "a/cpu.max": "250000 100000\n"}, 3),
        ("0::/a\n", {"other/cpu.max": "100000 100000\n"}, None),
        (V1, version_1("cpu", 400000), 4),
        (V1, version_1("cpu", -1) | version_1("cpu/docker/a", 150000), 2),
        (V1, version_1("cpu", -1), None),
    ],
)
def test_the_tightest_quota_is_rounded_up_to_whole_cores(tmp_path, groups, files, cores):
    tree = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": files[name] for name in files}
    for name, content in tree.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert cpu_quota(tmp_path) == cores


def test_a_system_without_control_groups_has_no_quota(tmp_path):
    assert cpu_quota(tmp_path) is None


def test_the_quota_limits_threads_unless_they_are_set(monkeypatch):
    monkeypatch.setattr(parallel.os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("STEELYARD_THREADS", raising=False)
    for quota, threads in (None, 64), (100, 64), (3, 3):
        monkeypatch.setattr(parallel, "_quota", lambda quota=quota: quota)
        assert parallel.thread_count() == threads
    monkeypatch.setenv("STEELYARD_THREADS", "5")
    assert parallel.thread_count() == 5

"""The share of the processors that a container's control groups allow."""

import math
from pathlib import Path, PurePosixPath


def cpu_quota(root: Path = Path("/")) -> int | None:
    """The tightest quota of this process's control groups and their parents, in whole cores."""
    quotas = []
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, files = "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):
            mount, files = "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        # A container may see its own group at the top of the mount, and not under its name.
        path = PurePosixPath(group.lstrip("/"))
        for folder in (path, *path.parents):
            match [word for name in files for word in _read(root / mount / folder / name).split()]:
                # No quota is written as "max" in version 2, and as -1 in version 1.
                case [quota, period] if quota.isdecimal():
                    quotas.append(math.ceil(int(quota) / int(period)))
    return min(quotas, default=None)


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""

"""Settings that come from the environment."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from perf_assets.errors import BadInputError

LEAST_MEMORY_MB = 900
CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIPS = Path("/proc/self/cgroup")


def variable(name: str) -> str | None:
    """Without what a file of variables leaves around a value: spaces, a carriage return, or Docker's quotes."""
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", os.environ.get(name, "").strip()) or None


def data_folder() -> Path:
    return _folder("PERF_ASSETS_DATA") or Path("data").absolute()


def spill_folder() -> Path | None:
    return _folder("PERF_ASSETS_SPILL")


def _folder(name: str) -> Path | None:
    folder = variable(name)
    return local_folder(folder, name) if folder else None


def local_folder(folder: Path | str, what: str) -> Path:
    if re.match(r"\w{2,}:/", str(folder)):
        raise BadInputError(f"{what} is a URL. Give a folder on this machine, or on a volume that is mounted here.")
    try:
        return Path(folder).expanduser().absolute()
    except RuntimeError:
        raise BadInputError(f"{what} is {folder!r}, but there is no such user. Begin it with ~/ for yours.") from None


def cores() -> int:
    """How many this process may use, by its affinity and its cgroup's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = chain(_cgroup_limits("", "cpu.max"), _cgroup_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"))
    return min([allowed, *(math.ceil(quota / period) for quota, period in quotas)])


def memory_limit_mb() -> int:
    """By default about 1 GB for each core, and at most half of the memory that this process may use."""
    if limit := variable("PERF_ASSETS_MEMORY_LIMIT_MB"):
        if not limit.isdecimal():
            raise BadInputError(f"PERF_ASSETS_MEMORY_LIMIT_MB is {limit!r}. Give whole megabytes, such as 4000.")
        return int(limit)
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limits = chain(_cgroup_limits("", "memory.max"), _cgroup_limits("memory", "memory.limit_in_bytes"))
    usable_mb = min([installed, *(size for [size] in limits)]) // 10**6
    return max(LEAST_MEMORY_MB, min(1000 * max(cores(), 2), usable_mb // 2))


def _cgroup_limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files of our control group and each above it, where they set a limit.

    The `controller` is empty for version 2 of cgroups.
    """
    for line in MEMBERSHIPS.read_text().splitlines() if MEMBERSHIPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents) if controller in controllers.split(",") else ():
            with suppress(OSError):
                fields = " ".join((CGROUPS / controller / group / name).read_text() for name in names).split()
                if all(field.isdecimal() for field in fields):
                    yield [int(field) for field in fields]

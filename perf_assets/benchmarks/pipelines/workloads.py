"""The built-in workloads. Each is a graph of tasks that do nothing, which every backend renders in its own terms."""

import re
from dataclasses import dataclass
from typing import Self

from perf_assets.errors import BadInputError

DEFAULT_IMAGE = "busybox:1.37"
DEFAULT_SIZE = 3
MOST_TASKS = 10_000
CHOICES = "no-op, chain:N or fan-out:N"


@dataclass(frozen=True)
class Workload:
    name: str
    tasks: dict[str, list[str]]
    """Each task, in an order that can run, with the tasks that it waits for."""
    image: str = DEFAULT_IMAGE
    command: tuple[str, ...] = ("true",)

    @classmethod
    def named(cls, text: str, image: str = DEFAULT_IMAGE) -> Self | None:
        """`no-op`; `chain:N`, N tasks in a row; or `fan-out:N`, one task and then N side by side."""
        match = re.fullmatch(r"no-?op|(chain|fan-?out)(?:[:-](-?\d{1,9}))?", text.strip().lower())
        if not match:
            return None
        if not match[1]:
            return cls("no-op", {_step(1): []}, image)
        size = int(match[2] or DEFAULT_SIZE)
        if not 1 <= size <= MOST_TASKS:
            raise BadInputError(f"The workload {text} has {size:,} tasks. Give a size from 1 to {MOST_TASKS:,}.")
        if match[1] == "chain":
            return cls(f"chain-{size}", {_step(1): []} | {_step(n + 1): [_step(n)] for n in range(1, size)}, image)
        return cls(f"fan-out-{size}", {_step(1): []} | {_step(n + 2): [_step(1)] for n in range(size)}, image)


def _step(number: int) -> str:
    """As KFP names the uses of one component, so that tasks have the same names on every backend."""
    return "step" if number == 1 else f"step-{number}"

"""The bucket edges of the analyses, which are settings."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from perf_assets.errors import BadInputError
from perf_assets.text import sql_literal

MOST_EDGES = 100
DASH = "\N{EN DASH}"


def duration(seconds: float) -> str:
    """In the largest unit that divides it: 90 s, 10 min, 6 h."""
    for size, unit in ((86_400, "d"), (3600, "h"), (60, "min")):
        if seconds >= size and seconds % size == 0:
            return f"{seconds / size:g} {unit}"
    return f"{seconds:g} s"


def number_range(low: float, high: float | None) -> str:
    return f"≥ {low:g}" if high is None else f"{low:g}{DASH}{high:g}"


def count_range(low: float, high: float | None) -> str:
    least = max(math.ceil(low), 1)
    if high is None:
        return f"≥ {least}"
    most = math.ceil(high) - 1
    return f"< {high:g}" if most < least else str(least) if most == least else f"{least}{DASH}{most}"


def duration_range(low: float, high: float | None) -> str:
    if high is None or not low:
        return f"≥ {duration(low)}" if high is None else f"< {duration(high)}"
    unit = " " + duration(high).split()[1]
    return f"{duration(low).removesuffix(unit)}{DASH}{duration(high)}"


@dataclass(frozen=True)
class Buckets:
    """Edges that are a setting. SQL gets the function `NAME_bucket(value)` and the table `NAME_buckets`."""

    name: str
    description: str
    default: tuple[float, ...]
    label: Callable[[float, float | None], str] = number_range
    largest: float = 1e9

    @property
    def option(self) -> str:
        return f"--{self.name.replace('_', '-')}-edges"

    @property
    def help(self) -> str:
        shown = [f"{edge:g}" for edge in self.default]
        return f"{self.description} At first {','.join(shown if len(shown) < 10 else [*shown[:7], '…', shown[-1]])}."

    def checked(self, edges: Sequence[float]) -> list[float]:
        is_rising = all(low < high <= self.largest for low, high in pairwise([0, *edges]))
        if not is_rising or not 0 < len(edges) <= MOST_EDGES:
            raise BadInputError(
                f"The edges {', '.join(f'{edge:g}' for edge in edges) or '(none)'} are not 1 to {MOST_EDGES} rising "
                f"numbers above 0 and up to {self.largest:,.0f}. Give others in {self.option}, "
                f"or in the Launchpad's {self.name}_edges."
            )
        return [float(edge) for edge in edges]

    def sql(self, edges: Sequence[float]) -> str:
        def number(edge: float | None) -> str:
            return "NULL::DOUBLE" if edge is None else f"'{edge!r}'::DOUBLE"

        def search(first: int, last: int) -> str:
            middle = (first + last) // 2
            if first == last:
                return str(first)
            return f"if(value < {number(edges[middle])}, {search(first, middle)}, {search(middle + 1, last)})"

        rows = [
            f"({bucket}, {number(low)}, {number(high)}, {sql_literal(self.label(low, high))})"
            for bucket, (low, high) in enumerate(zip([0.0, *edges], [*edges, None], strict=True))
        ]
        return (
            f"CREATE OR REPLACE TEMP MACRO {self.name}_bucket(value) AS {search(0, len(edges))}; "
            f"CREATE OR REPLACE TEMP VIEW {self.name}_buckets(bucket, lower_edge, upper_edge, label) "
            f"AS VALUES {', '.join(rows)};"
        )


def _per_decade(steps: Sequence[float], powers: range) -> list[float]:
    return [float(f"{step}e{power}") for power in powers for step in steps]


ATTEMPT_DURATION = Buckets(
    "attempt_duration", "Seconds that an attempt ran.", (10, 60, 600, 3600, 21_600, 86_400), duration_range
)
DELAY = Buckets("delay", "Seconds from ready to running.", (*_per_decade((1, 1.5, 2, 3, 5, 7), range(-1, 5)), 100_000))
JOB_SIZE = Buckets("job_size", "Tasks of a job.", (2, 10, 100, 1000), count_range)
JOB_DURATION = Buckets("job_duration", "Seconds that a job ran.", (60, 600, 3600, 21_600, 86_400), duration_range)
JOB_SPREAD = Buckets("job_spread", "Distinct machines of a job per placed task.", (0.5, 0.75, 1, 1.25, 2))
TOP_JOBS = Buckets(
    "top_jobs", "Shares of all jobs, from the largest.", (*_per_decade((1, 2, 5), range(-4, 0)), 0.75, 0.9), largest=1
)

BUCKETS = {each.name: each for each in (ATTEMPT_DURATION, DELAY, JOB_SIZE, JOB_DURATION, JOB_SPREAD, TOP_JOBS)}

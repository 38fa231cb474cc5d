"""Two revisions side by side, with intervals that rest on the noise between runs."""

import json
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray
from scipy.special import stdtrit

from perf_assets.errors import BadInputError
from perf_assets.history.detector import find_shifts
from perf_assets.history.noise import Noise, as_levels, is_material, median, pooled_noise, stretches
from perf_assets.history.order import RunEntry
from perf_assets.history.policy import Policy
from perf_assets.history.selection import named_runs
from perf_assets.history.series import Series, severity
from perf_assets.history.state import History
from perf_assets.history.units import in_base_unit
from perf_assets.history.wording import listed

log = logging.getLogger(__name__)

COVERAGE = 0.95
LEAST_FREEDOM = 2
# In Ray's published microbenchmarks, releases differ by about twice the spread within a run.
SPREADS_BETWEEN_RUNS = 2
WORST_FIRST = ("regression", "change", "uncertain", "within noise", "improvement")


@dataclass(frozen=True)
class Comparison:
    suite: str
    name: str
    verdict: str
    """As for a shift; or `within noise`; or `uncertain` where nothing shows how much runs differ."""
    ratio: float | None
    low: float | None
    high: float | None
    a: float
    b: float
    unit: str | None
    runs_a: int
    runs_b: int


class _Side(NamedTuple):
    series: Series
    chosen: NDArray[np.bool_]
    """Which of its points belong to the side."""


def compare(
    connection: DuckDBPyConnection, a: str, b: str, suites: Sequence[str] | None = None, policy: Policy | None = None
) -> list[Comparison]:
    """B over A for every metric that both measured, worst first. Each is a revision, a branch or a run id.

    Series are paired by their settings. If the two sides have none in common, they are paired by name.
    """
    history = History.load(connection, suites, policy)
    runs = [run for timeline in history.timelines.values() for run in timeline]
    sides = _select(runs, a), _select(runs, b)
    if sides[0] & sides[1]:
        raise BadInputError(f"{a!r} and {b!r} name the same runs. Give two revisions, or two run ids.")
    spreads = connection.execute(
        "SELECT run_id, name, std / value FROM benchmark_metrics "
        "WHERE std > 0 AND value > 0 AND run_id IN (SELECT unnest(?))",
        [list(sides[0] | sides[1])],
    )
    within_runs = {(run_id, name): spread for run_id, name, spread in spreads.fetchall()}
    measured_a, measured_b = (_measured(history, side) for side in sides)
    pairs = [(side, measured_b[series]) for series, side in measured_a.items() if series in measured_b]
    if not pairs:
        pairs = _pairs_by_name(measured_a.values(), measured_b.values())
        for difference in dict.fromkeys(_difference(old.series, new.series) for old, new in pairs):
            log.info("The settings differ: %s.", difference)
    if not pairs:
        raise BadInputError(
            f"No metric can be paired between {a!r} and {b!r}: they share no name in one suite, or a side has it under "
            "several settings. Give two run ids from the table benchmark_runs."
        )
    paired = {side.series for pair in pairs for side in pair}
    if unpaired := [series.name for series in measured_a | measured_b if series not in paired]:
        log.info("Left out, as measured on one side only: %s.", listed(unpaired))
    found = [(_compare(old, new, within_runs), old.series) for old, new in pairs]
    found.sort(key=lambda each: (WORST_FIRST.index(each[0].verdict), -severity(each[1], each[0].a, each[0].b)))
    return [comparison for comparison, _ in found]


def _select(runs: Sequence[RunEntry], label: str) -> set[str]:
    if not (chosen := [run for run in runs if run.run_id == label]):
        named = named_runs(runs, label)
        # A branch stands for its last recorded revision, in each suite.
        tips = {run.suite: run.revision for run in sorted(named, key=lambda run: (run.recorded_s, run.started_s or 0))}
        chosen = [run for run in named if run.revision == tips[run.suite]]
    if not any(run.status == "succeeded" for run in chosen):
        why = chosen[-1].error or f"It is {chosen[-1].status}."
        raise BadInputError(f"No run of {label!r} succeeded, so there is nothing to compare: {why}")
    return {run.run_id for run in chosen}


def _measured(history: History, run_ids: set[str]) -> dict[Series, _Side]:
    chosen = {suite: np.array([run.run_id in run_ids for run in runs]) for suite, runs in history.timelines.items()}
    sides = (_Side(series, chosen[series.suite][series.positions]) for series in history.all_branches)
    return {side.series: side for side in sides if side.chosen.any()}


def _pairs_by_name(a: Iterable[_Side], b: Iterable[_Side]) -> list[tuple[_Side, _Side]]:
    """The metrics that each side has exactly once."""
    groups: dict[tuple[str, str, str], tuple[list[_Side], list[_Side]]] = defaultdict(lambda: ([], []))
    for which, sides in enumerate((a, b)):
        for side in sides:
            groups[side.series.suite, side.series.name, in_base_unit(side.series.unit or "")[0]][which].append(side)
    return [(old[0], new[0]) for old, new in groups.values() if len(old) == len(new) == 1]


def _difference(a: Series, b: Series) -> str:
    old, new = (json.loads(series.environment) | json.loads(series.parameters) for series in (a, b))
    differing = [f"{key} {old.get(key)} against {new.get(key)}" for key in old | new if old.get(key) != new.get(key)]
    return ", ".join(differing) or f"environment {a.environment_id} against {b.environment_id}"


def _compare(old: _Side, new: _Side, within_runs: Mapping[tuple[str, str], float]) -> Comparison:
    series = old.series
    conversion = in_base_unit(new.series.unit or "")[1] / in_base_unit(series.unit or "")[1]
    values_a, values_b = series.values[old.chosen], new.series.values[new.chosen] * conversion
    a, b, counts = median(values_a), median(values_b), (len(values_a), len(values_b))
    # The rest of the default branch shows the noise too, once it is cut at its shifts.
    history = series.on_default_branch().values
    is_rest = ~(old.chosen | new.chosen if new.series is series else old.chosen)[: len(history)]
    rest = history[is_rest]
    values = np.concatenate([values_a, values_b, rest])
    cuts = [counts[0], sum(counts), *(sum(counts) + shift.point for shift in find_shifts(rest))]
    groups = stretches(as_levels(values), cuts)
    noise = pooled_noise(groups)
    margin, verdict = None, "uncertain"
    if noise.degrees_of_freedom >= LEAST_FREEDOM:
        margin = noise.error(*counts) * float(stdtrit(noise.degrees_of_freedom, (1 + COVERAGE) / 2))
        is_clear = abs(median(groups[1]) - median(groups[0])) > margin and is_material(a, b)
        verdict = series.verdict(a, b) if is_clear else "within noise"
    else:
        runs = (side.series.run(point) for side in (old, new) for point in np.flatnonzero(side.chosen).tolist())
        if spread := max(within_runs.get((run.run_id, series.name), 0) for run in runs):
            margin = 1.96 * Noise(SPREADS_BETWEEN_RUNS * spread, 0).error(*counts)
    ratio, low, high = b / a if a > 0 <= b else None, None, None
    if ratio is not None and margin is not None and values.min() > 0:
        factor = math.exp(min(margin, 50))
        low, high = ratio / factor, ratio * factor
    return Comparison(series.suite, series.name, verdict, ratio, low, high, a, b, series.unit, *counts)

"""Two revisions side by side, with intervals that rest on the noise between runs."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray
from scipy.special import stdtrit

from perf_assets.errors import BadInputError
from perf_assets.history.noise import Noise, as_levels, is_material, median, pooled_noise, stretches
from perf_assets.history.order import COMMIT_HASH, RunEntry
from perf_assets.history.series import Series, severity
from perf_assets.history.state import History
from perf_assets.text import counted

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


def compare(connection: DuckDBPyConnection, a: str, b: str, suites: Sequence[str] | None = None) -> list[Comparison]:
    """B over A for every series that has both, worst first. Each is a revision, the start of a hash, or a run id."""
    history = History.load(connection, suites)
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
    chosen = {
        suite: np.array([[run.run_id in side for run in timeline] for side in sides])
        for suite, timeline in history.timelines.items()
    }
    found, unpaired = [], 0
    for series in history.series:
        in_a, in_b = chosen[series.suite][:, series.positions]
        if in_a.any() and in_b.any():
            comparison = _compare(series, in_a, in_b, history.cuts(series), within_runs)
            rank = WORST_FIRST.index(comparison.verdict), -severity(series, comparison.a, comparison.b)
            found.append((rank, comparison))
        else:
            unpaired += bool(in_a.any() or in_b.any())
    if not found:
        raise BadInputError(
            f"No metric was measured at both {a!r} and {b!r} in one suite, with the same parameters and environment. "
            "The table benchmark_runs shows how their runs differ."
        )
    if unpaired:
        log.info("Left out, as measured on one side only: %s.", counted(unpaired, "metric"))
    return [comparison for _, comparison in sorted(found, key=lambda each: each[0])]


def full_revision(runs: Sequence[RunEntry], label: str) -> str:
    """`label`, or the one commit hash that starts with it."""
    revisions = list(dict.fromkeys(run.revision for run in runs))
    if label in revisions:
        return label
    hashes = [name for name in revisions if len(label) >= 4 and name.startswith(label) and COMMIT_HASH.fullmatch(name)]
    if len(hashes) == 1:
        return hashes[0]
    known = f"It could be: {', '.join(hashes)}" if hashes else f"Some are: {', '.join(revisions[-8:]) or 'none yet'}"
    raise BadInputError(f"There is no revision {label!r}. {known}.")


def _select(runs: Sequence[RunEntry], label: str) -> set[str]:
    if not (chosen := [run for run in runs if run.run_id == label]):
        revision = full_revision(runs, label)
        chosen = [run for run in runs if run.revision == revision]
    if all(run.error for run in chosen):
        raise BadInputError(f"Every run of {label!r} failed, so there is nothing to compare: {chosen[-1].error}")
    return {run.run_id for run in chosen}


def _compare(
    series: Series,
    in_a: NDArray[np.bool_],
    in_b: NDArray[np.bool_],
    cuts: list[int],
    within_runs: Mapping[tuple[str, str], float],
) -> Comparison:
    levels = as_levels(series.values)
    a, b = median(series.values[in_a]), median(series.values[in_b])
    counts = int(in_a.sum()), int(in_b.sum())
    others = (stretch[~np.isnan(stretch)] for stretch in stretches(np.where(in_a | in_b, np.nan, levels), cuts))
    noise = pooled_noise([levels[in_a], levels[in_b], *(stretch for stretch in others if len(stretch))])
    is_relative = series.values.min() > 0
    margin, verdict = None, "uncertain"
    if noise.degrees_of_freedom >= LEAST_FREEDOM:
        margin = noise.error(*counts) * float(stdtrit(noise.degrees_of_freedom, (1 + COVERAGE) / 2))
        is_clear = abs(median(levels[in_b]) - median(levels[in_a])) > margin and is_material(a, b)
        verdict = series.verdict(a, b) if is_clear else "within noise"
    else:
        points = np.flatnonzero(in_a | in_b).tolist()
        if spread := max(within_runs.get((series.run(point).run_id, series.name), 0) for point in points):
            margin = 1.96 * Noise(SPREADS_BETWEEN_RUNS * spread, 0).error(*counts)
    ratio, low, high = b / a if a > 0 <= b else None, None, None
    if ratio is not None and margin is not None and is_relative:
        factor = math.exp(min(margin, 50))
        low, high = ratio / factor, ratio * factor
    return Comparison(series.suite, series.name, verdict, ratio, low, high, a, b, series.unit, *counts)

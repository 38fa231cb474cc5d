"""Decides whether a run in a file is new, is stored already, or adds to a stored one. No value is ever dropped."""

import math
from collections import Counter
from dataclasses import replace
from typing import Literal

from perf_assets.benchmarks.model import Metric, Run
from perf_assets.errors import BadInputError
from perf_assets.history.importers import plain_csv
from perf_assets.history.importers.gather import Request
from perf_assets.history.importers.labels import is_dated
from perf_assets.history.importers.result import Result
from perf_assets.history.importers.stored import NO_ENVIRONMENT, Known, KnownRuns

Outcome = Literal["added", "extended", "replaced", "unchanged", "forgotten"]
# A spreadsheet keeps 15 digits, and two ways of taking a mean differ in the last ones.
RELATIVE_TOLERANCE = 1e-13


def merge_file(results: list[Result], known: KnownRuns, request: Request) -> Counter[Outcome]:
    """Sets `to_store` on what changes, and adds the new runs to `known`. Raises before it changes anything.

    A known run stands for one run of a file at most, so that equal rows count as often as the file has them.
    """
    same = {each.run.run_id: known.by_id[each.run.run_id] for each in results if each.run.run_id in known.by_id}
    taken = set(same.values())
    outcomes: Counter[Outcome] = Counter("forgotten" if each.is_forgotten else "unchanged" for each in taken)

    def free(run: Run, *, roughly: bool = False) -> list[Known]:
        return [each for each in known.beside(run, roughly=roughly) if each not in taken]

    agreeing: list[tuple[Result, list[Known]]] = []
    others: list[Result] = []
    for result in (each for each in results if each.run.run_id not in same):
        if parts := _parts(result.run, free(result.run, roughly=True)):
            taken.update(parts)
            agreeing.append((result, parts))
        else:
            others.append(result)

    is_history = len({result.run.revision for result in results}) > 1
    earlier_exports = {results[0].run.source, *(each.run.source for each in taken)}
    corrected: list[tuple[Result, Known]] = []
    new: list[Result] = []
    for result in others:
        run, beside = result.run, free(result.run)
        rival = _rival(run, beside)
        if forgotten := next((each for each in beside if _was_forgotten(run, each, is_history)), None):
            taken.add(forgotten)
            outcomes["forgotten"] += 1
        elif rival and request.replace and rival.publication_id:
            taken.add(rival)
            corrected.append((result, rival))
        elif rival and is_history and rival.run.source in earlier_exports and not request.repeats:
            raise _conflict(run, rival.run)
        else:
            new.append(result)

    for result, parts in agreeing:
        outcomes[_extend(result, parts, known, request.replace)] += 1
    for result, rival in corrected:
        _update(rival, result, known, overwrite=True)
    for result in new:
        known.add(Known(result.run, to_store=result))
    outcomes.update({"replaced": len(corrected), "added": len(new)})
    return outcomes


def _metrics(run: Run) -> dict[str, Metric]:
    return {metric.name: metric for metric in run.reported}


def _differing(run: Run, stored: Run) -> tuple[int, list[tuple[Metric, Metric]]]:
    """How many metrics both have, and the pairs among them whose values differ."""
    theirs = _metrics(stored)
    pairs = [(metric, theirs[metric.name]) for metric in run.reported if metric.name in theirs]
    return len(pairs), [(a, b) for a, b in pairs if not math.isclose(a.value, b.value, rel_tol=RELATIVE_TOLERANCE)]


def _on_other_branches(run: Run, stored: Run) -> bool:
    return bool(run.branch and stored.branch and run.branch != stored.branch)


def _parts(run: Run, beside: list[Known]) -> list[Known]:
    """The known runs that are this run, or parts of it: they agree with it in every metric that both have."""
    fitting: list[tuple[int, Known]] = []
    for known in beside:
        stored = known.run
        # A time stamp shows that it is one run, whatever branch it is said to be on.
        if known.is_forgotten or (_on_other_branches(run, stored) and not run.started_at):
            continue
        shared, differing = _differing(run, stored)
        if not differing and (shared or _is_same_without_shared_names(run, stored)):
            fitting.append((shared, known))
    parts: list[Known] = []
    covered: set[str] = set()
    for shared, known in sorted(fitting, key=lambda pair: -pair[0]):
        if not parts or (shared and covered.isdisjoint(_metrics(known.run))):
            parts.append(known)
            covered.update(_metrics(known.run))
    return parts


def _is_same_without_shared_names(run: Run, stored: Run) -> bool:
    """One is a gap, or they come from the same bytes, or they have the same values under other names."""
    is_gap = any(not each.reported and not each.error for each in (run, stored))
    values, stored_values = (sorted(metric.value for metric in each.reported) for each in (run, stored))
    return is_gap or run.source_hash == stored.source_hash or values == stored_values


def _rival(run: Run, beside: list[Known]) -> Known | None:
    """Of the known runs with other values for its metrics: one of the same file, the most alike, the newest."""
    ranks = {}
    for known in beside:
        shared, differing = _differing(run, known.run)
        if differing and not _on_other_branches(run, known.run):
            ranks[known] = known.run.source == run.source, shared - len(differing), known.arrival
    return max(ranks, key=ranks.__getitem__, default=None)


def _was_forgotten(run: Run, known: Known, is_history: bool) -> bool:
    """A file of one revision without times may as well have been overwritten by a new run."""
    is_same_row = known.run.source == run.source and (is_history or bool(run.started_at))
    return known.is_forgotten and (is_same_row or known.run.source_hash == run.source_hash)


def _conflict(run: Run, stored: Run) -> BadInputError:
    new, old = _differing(run, stored)[1][0]
    return BadInputError(
        f"it gives {new.value:.15g} for {new.name[:60]!r} at {run.revision[:60]}, where {old.value:.15g} is stored. "
        f"If that is a correction, pass --replace (`replace` in the Launchpad); if another run, {plain_csv.REPEATS}."
    )


def _extend(result: Result, parts: list[Known], known: KnownRuns, overwrite: bool) -> Outcome:
    """Gives the first of `parts` whatever `result` says and none of them does."""
    run, stored = result.run, parts[0].run
    elsewhere = {metric.name for part in parts[1:] for metric in part.run.reported}
    run.reported = [metric for metric in run.reported if metric.name not in elsewhere]
    run.measurements = [samples for samples in run.measurements if samples.name not in elsewhere]
    if _facts(_merged(run, stored, overwrite)) == _facts(stored):
        return "unchanged"
    is_more = _facts(_merged(run, stored, overwrite=False)) != _facts(stored)
    _update(parts[0], result, known, overwrite)
    return "extended" if is_more else "replaced"


def _facts(run: Run) -> tuple[object, ...]:
    metrics = {metric.name: (metric.unit, metric.better, metric.best is None) for metric in run.reported}
    return is_dated(run) or run.revision, run.branch, run.environment_id, run.started_at is None, metrics


def _merged(run: Run, stored: Run, overwrite: bool) -> Run:
    """All that either says. Where both speak, `stored` holds unless `overwrite`."""
    first, second = (run, stored) if overwrite else (stored, run)
    metrics = _metrics(stored)
    for metric in run.reported:
        old = metrics.get(metric.name, metric)
        preferred, other = (metric, old) if overwrite else (old, metric)
        metrics[metric.name] = replace(
            metric, unit=preferred.unit or other.unit, better=preferred.better or other.better
        )
    sampled = {samples.name for samples in run.measurements}
    start = min(filter(None, (run.started_at, stored.started_at)), default=None)
    end = max(filter(None, (run.started_at, stored.started_at, run.finished_at, stored.finished_at)), default=None)
    named = [each.revision for each in (first, second) if not is_dated(each)]
    if run.environment_id == NO_ENVIRONMENT != stored.environment_id:
        run = replace(run, environment={"name": stored.environment_id}, environment_name=stored.environment_id)
    return replace(
        run,
        run_id=stored.run_id,
        revision=named[0] if named else min(run.revision, stored.revision),
        branch=first.branch or second.branch,
        started_at=start,
        finished_at=end if end != start else None,
        reported=list(metrics.values()),
        measurements=[*run.measurements, *(each for each in stored.measurements if each.name not in sampled)],
    )


def _update(stored: Known, result: Result, known: KnownRuns, overwrite: bool) -> None:
    run = _merged(result.run, stored.run, overwrite)
    if overwrite:
        # An id is a hash of what the run holds, which the old one no longer is.
        del known.by_id[run.run_id]
        run.run_id, stored.imported_at = result.run.run_id, None
    stored.run, stored.to_store = run, replace(result, run=run)
    known.add(stored)

"""Which runs the gate judges, and against which."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from perf_assets.errors import BadInputError
from perf_assets.history.interval import BASELINE_RUNS
from perf_assets.history.order import RunEntry
from perf_assets.history.timelines import last_recorded, named_revisions
from perf_assets.text import as_stored


@dataclass(frozen=True)
class Selection:
    """Places in one suite's timeline."""

    judged: list[int]
    """The finished runs of one revision."""
    base: list[int]
    """The successful runs that show the noise. The last `level_runs` of them make the baseline."""
    level_runs: int


def runs_to_judge(timelines: Mapping[str, Sequence[RunEntry]], label: str | None) -> dict[str, RunEntry]:
    """Each suite's last recorded run of the revision or branch `label`; by default, of the branch recorded last."""
    runs = [run for timeline in timelines.values() for run in timeline]
    if label is not None:
        runs = named_runs(runs, label)
    if not (runs := [run for run in runs if run.is_finished]):
        return {}
    if label is None:
        latest = last_recorded(sorted(runs, key=lambda run: run.arrival))
        runs = [run for run in runs if _same_branch(run, latest)]
    by_suite: dict[str, list[RunEntry]] = {}
    for run in runs:
        by_suite.setdefault(run.suite, []).append(run)
    return {suite: last_recorded(own) for suite, own in by_suite.items()}


def named_runs(runs: Sequence[RunEntry], label: str) -> list[RunEntry]:
    """The runs of the branch `label`, or else of the revision, which may be the start of a commit hash."""
    branch = as_stored(label, {run.branch for run in runs})
    if on_branch := [run for run in runs if run.branch == branch]:
        is_default = any(run.on_default_branch for run in on_branch)
        return [run for run in runs if run.on_default_branch] if is_default else on_branch
    try:
        revisions = named_revisions((run.revision for run in runs), label)
    except BadInputError as error:
        branches = sorted({run.branch for run in runs if run.branch})
        raise BadInputError(
            f"{error} The branches are: {', '.join(branches[:8])}." if branches else str(error)
        ) from None
    return [run for run in runs if run.revision in revisions]


def select(timeline: Sequence[RunEntry], run: RunEntry, base_ids: set[str] | None = None) -> Selection:
    """`run`'s revision against the default branch before it, or against the runs `base_ids`."""
    place = timeline.index(run)
    # Two runs of uncommitted changes need not have tested the same code.
    judged = [place] if run.is_dirty else [at for at, each in enumerate(timeline) if _repeats(each, run)]
    others = [at for at, each in enumerate(timeline) if each.status == "succeeded" and not _repeats(each, run)]
    earlier = [at for at in others if timeline[at].on_default_branch and at < place]
    if base_ids is None:
        return Selection(judged, earlier, BASELINE_RUNS)
    named = [at for at in others if timeline[at].run_id in base_ids]
    noise_only = [at for at in earlier if timeline[at].run_id not in base_ids]
    return Selection(judged, noise_only + named if named else [], len(named))


def _repeats(run: RunEntry, other: RunEntry) -> bool:
    return run.revision == other.revision and run.is_finished and _same_branch(run, other)


def _same_branch(run: RunEntry, other: RunEntry) -> bool:
    return run.on_default_branch == other.on_default_branch and (run.on_default_branch or run.branch == other.branch)

"""The order of a suite's runs: by time where it is known, else naturally by version, else as they were recorded."""

import heapq
import re
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from natsort import natsort_keygen

COMMIT_HASH = re.compile(r"(?=\d*[a-f])[0-9a-f]{7,64}(?:[-+]dirty)?", re.IGNORECASE)
_PRERELEASE = re.compile(r"(?<=\d)[-._]?(?=(?:dev|alpha|beta|pre|rc|a(?=\d+$)|b(?=\d+$)))")
_NUMBERED = re.compile(r"(?:v(?=\d))?(\D*)\d", re.IGNORECASE)
_natural = natsort_keygen()


class RunEntry(NamedTuple):
    run_id: str
    suite: str
    revision: str
    error: str | None = None
    """Why it failed; None unless it did."""
    started_s: float | None = None
    committed_s: float | None = None
    arrival: int = 0
    recorded_s: float = 0
    """When it was imported, or else when it started."""
    status: str = "succeeded"
    branch: str | None = None
    parameters_id: str = ""
    environment_id: str = ""
    skipped: str | None = None
    """As in `benchmark_runs`."""
    on_default_branch: bool = True
    """Whether it may serve as a baseline. A run of uncommitted changes never does."""

    @property
    def is_dirty(self) -> bool:
        return self.revision.endswith(("-dirty", "+dirty"))

    @property
    def is_finished(self) -> bool:
        return self.status in ("succeeded", "failed")

    @property
    def setting(self) -> tuple[str, str]:
        return self.parameters_id, self.environment_id


def natural_key(revision: str) -> Any:
    """2.9 before 2.10rc1, before 2.10, before 2.10.1."""
    # A space sorts before the closing "!", and that before the dot of a longer version.
    return _natural(_PRERELEASE.sub(" ", re.sub(r"^v(?=\d)", "", revision.lower())) + "!")


def in_order(runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Oldest first. Without a time, hashes and names such as `fix-cache` stay in the order of recording."""
    as_recorded = attrgetter("recorded_s", "arrival", "run_id")
    runs = sorted(runs, key=as_recorded)
    timed = sorted(
        (run for run in runs if time_of(run) is not None), key=lambda run: (time_of(run), run.started_s or 0)
    )
    untimed = [run for run in runs if time_of(run) is None]
    if not untimed or any(COMMIT_HASH.fullmatch(run.revision) for run in untimed):
        return list(heapq.merge(timed, untimed, key=as_recorded))

    def by_revision(run: RunEntry) -> Any:
        return natural_key(run.revision)

    # Labels with one prefix, such as 2.9 and 2.10 or build-9 and build-10, are sorted among the places that they hold.
    families: dict[str | None, list[RunEntry]] = defaultdict(list)
    for run in untimed:
        families[_prefix(run)].append(run)
    queues = {
        prefix: iter(family if prefix is None else sorted(family, key=by_revision))
        for prefix, family in families.items()
    }
    untimed = [next(queues[_prefix(run)]) for run in untimed]
    prefixes = set(map(_prefix, runs))
    return list(heapq.merge(timed, untimed, key=as_recorded if None in prefixes or len(prefixes) > 1 else by_revision))


def time_of(run: RunEntry) -> float | None:
    return run.started_s if run.committed_s is None else run.committed_s


def _prefix(run: RunEntry) -> str | None:
    """The text before the revision's first number; None if it has no number."""
    numbered = _NUMBERED.match(run.revision)
    return numbered[1].lower() if numbered else None

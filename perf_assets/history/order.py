"""The order of a suite's runs: by time where it is known, else naturally by revision."""

import heapq
import re
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from natsort import natsort_keygen

COMMIT_HASH = re.compile(r"(?=\d*[a-f])[0-9a-f]{7,64}(?:[-+]dirty)?", re.IGNORECASE)
_PRERELEASE = re.compile(r"(?<=\d)[-._]?(?=(?:dev|alpha|beta|pre|rc|a(?=\d+$)|b(?=\d+$)))")
_natural = natsort_keygen()


class RunEntry(NamedTuple):
    run_id: str
    suite: str
    revision: str
    error: str | None
    """Why it failed; None if it succeeded."""
    started_s: float | None
    committed_s: float | None
    arrival: int


def natural_key(revision: str) -> Any:
    """2.9 before 2.10rc1, before 2.10, before 2.10.1."""
    # A space sorts before the closing "!", and that before the dot of a longer version.
    return _natural(_PRERELEASE.sub(" ", re.sub(r"^v(?=\d)", "", revision.lower())) + "!")


def in_order(runs: Sequence[RunEntry]) -> list[RunEntry]:
    """Oldest first. Commit hashes say nothing of order, so those without a time stay as they arrived."""
    runs = sorted(runs, key=attrgetter("arrival", "run_id"))
    timed = sorted((run for run in runs if _time(run) is not None), key=lambda run: (_time(run), run.started_s or 0))
    untimed = [run for run in runs if _time(run) is None]
    if any(COMMIT_HASH.fullmatch(run.revision) for run in untimed):
        return list(heapq.merge(timed, untimed, key=attrgetter("arrival")))

    def by_revision(run: RunEntry) -> Any:
        return natural_key(run.revision)

    return list(heapq.merge(timed, sorted(untimed, key=by_revision), key=by_revision))


def _time(run: RunEntry) -> float | None:
    return run.started_s if run.committed_s is None else run.committed_s

"""Counts a whole cell. A count that is stopped goes on later with the groups that it had not done."""

import json
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from perf_assets.store.files import write_atomically
from perf_assets.text import digest
from perf_assets.traces.counting.observations import fields_for
from perf_assets.traces.counting.tally import Tally, tally
from perf_assets.traces.edges import Edges
from perf_assets.traces.groups import CellRows

CHECKPOINT_EVERY_S = 30


@dataclass(frozen=True)
class _Progress:
    groups: frozenset[int] = frozenset()
    total: Tally = field(default_factory=Tally)


def count_cell(rows: CellRows, edges: Edges, version: str) -> Tally:
    """The tally of all groups. `version` must change with the cell's files, the edges and the counter."""
    checkpoint = rows.spill.with_name(f"{rows.spill.name}-{min(edges)}.json")
    version = f"{version} {rows.engine.rows_at_once}"
    progress, saved_at = _load(checkpoint, version), time.monotonic()
    count, columns = partial(tally, edges, rows.year), fields_for(edges)
    try:
        for group, parts in rows.map_numbered(
            count, by="machine", columns=columns, doing="Counting", placed_only=True, skip=progress.groups
        ):
            progress = _Progress(progress.groups | {group}, sum(parts, progress.total))
            if time.monotonic() - saved_at > CHECKPOINT_EVERY_S:
                _save(checkpoint, version, progress)
                saved_at = time.monotonic()
    except BaseException:
        _save(checkpoint, version, progress)
        raise
    checkpoint.unlink(missing_ok=True)
    return progress.total


def _save(checkpoint: Path, version: str, progress: _Progress) -> None:
    counts = {measure: counts.tolist() for measure, counts in progress.total.counts.items()}
    content = json.dumps([sorted(progress.groups), counts, progress.total.coverage])
    with suppress(OSError):  # A full disk may be why the count stopped.
        write_atomically(checkpoint, f"{digest(version + content)}\n{content}")


def _load(checkpoint: Path, version: str) -> _Progress:
    """No progress if the checkpoint is missing, damaged, or of another version."""
    checksum, _, content = (checkpoint.read_text(errors="replace") if checkpoint.exists() else "").partition("\n")
    if checksum != digest(version + content):
        return _Progress()
    groups, counts, coverage = json.loads(content)
    arrays = {measure: np.array(values) for measure, values in counts.items()}
    return _Progress(frozenset(groups), Tally(arrays, Counter(coverage)))

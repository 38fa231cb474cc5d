"""Which files count. A shard is its cell, table and number, and the files that claim one must hold the same rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from perf_assets.errors import BadInputError
from perf_assets.traces.files import TraceFile


def in_doubt(files: Sequence[TraceFile]) -> list[TraceFile]:
    """A few files that may not belong together. Reading them first keeps a refusal from coming after hours."""
    contested = (claim for claim in _by_shard(files).values() if claim[1:] and any(not file.status for file in claim))
    return [*next(contested, []), *_of_two_formats(files)]


def _by_shard(files: Iterable[TraceFile]) -> dict[object, list[TraceFile]]:
    """The files that claim each shard. One that is ignored, or whose table is not known yet, claims none."""
    claims: defaultdict[object, list[TraceFile]] = defaultdict(list)
    for file in files:
        if file.kind and file.status != "ignored":
            claims[file.shard].append(file)
    return claims


def _of_two_formats(files: Iterable[TraceFile]) -> list[TraceFile]:
    """Two files of a table that is pieced together from two formats. Google cuts them differently, so they overlap."""
    tables: defaultdict[object, dict[object, dict[object, TraceFile]]] = defaultdict(lambda: defaultdict(dict))
    for file in files:
        if file.kind and file.format and file.status not in ("ignored", "failed"):
            tables[file.kind][file.format][file.shard] = file
    for formats in tables.values():
        fullest, *others = sorted(formats.values(), key=len, reverse=True)
        if extra := next((file for shards in others for shard, file in shards.items() if shard not in fullest), None):
            return [next(iter(fullest.values())), extra]
    return []


def judged(files: Sequence[TraceFile]) -> list[TraceFile]:
    """The files, with each one that was parsed marked `read` or `duplicate`. Raises if two cannot be in one cell."""
    files = [file for file in files if not (file.missing and file.status == "duplicate")]
    parsed = [file for file in files if file.status in ("read", "duplicate")]
    others = [file for file in files if file.status not in ("read", "duplicate")]
    # The shortest name is the likeliest original.
    parsed.sort(key=lambda file: (bool(file.missing), len(file.path), file.path))
    if odd := next((file for file in parsed if file.year != parsed[0].year), None):
        raise _conflict(parsed[0], odd, f"are of two traces, {parsed[0].year} and {odd.year}")
    for first, *rivals in _by_shard(parsed).values():
        if rival := next((file for file in rivals if not _identities(file) & _identities(first)), None):
            number = "-".join(map(str, first.shard[1]))
            shard = f"shard {number}" if number else "the unnumbered shard"
            rows = f"{first.row_count:,} and {rival.row_count:,}"
            raise _conflict(first, rival, f"are both {shard} of {first.kind}, but their rows differ ({rows})")
    if pair := _of_two_formats(files):
        raise _conflict(pair[0], pair[1], f"hold {pair[0].kind} in two formats")

    originals: dict[object, str] = {}
    for file in parsed:
        original = next((originals[key] for key in _identities(file) if key in originals), None)
        if original is None:
            originals |= dict.fromkeys(_identities(file), file.path)
            others.append(replace(file, status="read", note=None))
        elif not file.missing:
            others.append(replace(file, status="duplicate", note=f"it has the same rows as {original}."))
        # Else the file was moved, and is forgotten under its old path.
    return sorted(others, key=lambda file: file.path)


def _identities(file: TraceFile) -> set[object]:
    """Equal rows have one of these in common. A hash of rows compares only within a version of the parser."""
    if not file.row_count:
        return {(file.shard, "empty")}
    return {(file.kind, file.content_hash), (file.kind, file.rows_hash)}


def _conflict(first: TraceFile, second: TraceFile, fact: str) -> BadInputError:
    if gone := next((file for file in (first, second) if file.missing), None):
        way_out = f"{gone.path} is missing but its rows are kept: drop them with --prune (`prune` in the Launchpad)"
    elif first.format != second.format and first.year == second.year:
        way_out = "Move one format away, or choose one with --file-format (`file_format` in the Launchpad)"
    else:
        way_out = "Remove one, or give it a number or a cell of its own"
    return BadInputError(f"{first.path} and {second.path} {fact}. {way_out}. Cell {first.cell} was left as it was.")

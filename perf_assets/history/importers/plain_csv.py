"""Plain CSV: long, with a row per value, or wide, with a column per metric."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from unicodedata import normalize

from perf_assets.errors import BadInputError
from perf_assets.history.importers.columns import Columns, how_to_say, role_of
from perf_assets.history.importers.csv_rows import Entry, Labels, RowReader
from perf_assets.history.importers.result import Result
from perf_assets.history.importers.sheet import SUMMARY_ROWS, Row, Sheet, at_line

log = logging.getLogger(__name__)

FORMAT = "csv"
LONGEST_PAUSE_IN_A_RUN = timedelta(hours=6)
SHORTEST_PAUSE_BETWEEN_RUNS = timedelta(minutes=15)
REPEATS = "--repeats (`repeats` in the Launchpad)"

Moments = dict[datetime | None, list[Entry]]
"""Rows with the same labels, by their time."""


def recognises(names: list[str], told: Mapping[str, str]) -> bool:
    # A title such as `Date,2024-03-31` is no header.
    roles = [role_of(name, told) for name in names if re.search(r"[^\W\d]", name)]
    return {"name", "value"} <= {*roles} or (bool({"revision", "time"} & {*roles}) and len(roles) > 1)


def read(sheet: Sheet) -> list[Result]:
    columns = Columns(sheet.header.names, sheet.roles)
    rows = [row for row in sheet.filled_rows() if not _is_total(columns, row)]
    _check_columns(sheet, columns, rows)
    reader = RowReader(columns, rows, sheet.header.separator)
    by_labels: dict[Labels, Moments] = defaultdict(lambda: defaultdict(list))
    for line, cells in rows:
        try:
            if entry := reader.read(line, cells):
                by_labels[entry.labels][entry.time].append(entry)
        except BadInputError as fault:
            raise at_line(line, fault) from None
    unassigned = [columns.headings[at] for at in columns.unassigned if any(cells[at] for _, cells in rows)]
    for moments in () if sheet.repeats else by_labels.values():
        _refuse_unclear_repeats(moments, unassigned)
    if left_out := [columns.headings[at] for at in columns.having["ignore"] if columns.headings[at]]:
        log.info("%s: left out the columns %s.", sheet.file_name, ", ".join(map(repr, left_out)))
    runs = sorted((run for moments in by_labels.values() for run in _runs(moments)), key=lambda run: run[0].line)
    # Runs of one day keep the order in which they arrive, so a table that lists the newest first is turned round.
    times = [run[0].time for run in runs if run[0].time]
    return list(map(_result, reversed(runs) if times and times[0] > times[-1] else runs))


def _is_total(columns: Columns, row: Row) -> bool:
    _, cells = row
    first = next(filter(None, cells))
    return first.lower() in SUMMARY_ROWS and cells.index(first) in (columns.at("revision"), columns.at("time"))


def _check_columns(sheet: Sheet, columns: Columns, rows: Sequence[Row]) -> None:
    """Refuses a long table's columns without a role, and names that may be one name in two spellings."""
    for at in columns.unassigned if columns.is_long else ():
        if any(cells[at] for _, cells in rows):
            heading = columns.headings[at]
            raise BadInputError(
                f"the column {heading!r} could tell cases apart, or not. Say what it holds: "
                f"{how_to_say(heading, 'param', 'metric', 'ignore')}."
            )
    for role in ("name", "param", "unit", *Labels._fields):
        for at in (at for at in columns.having[role] if columns.keys[at] not in sheet.roles):
            spellings: dict[str, str] = {}
            for cell in dict.fromkeys([cells[at] for _, cells in rows]):
                if (first := spellings.setdefault(normalize("NFKC", cell).casefold().rstrip("."), cell)) != cell:
                    raise BadInputError(
                        f"{first[:60]!r} and {cell[:60]!r} under {columns.headings[at]!r} may be one name. "
                        f"Spell them alike, or keep them apart with {how_to_say(columns.headings[at], role)}."
                    )


def _in_order(moments: Moments) -> list[list[Entry]]:
    return [moments[time] for time in sorted(moments, key=lambda time: (time is not None, time))]


def _pause(earlier: Entry, later: Entry) -> timedelta:
    if earlier.time and later.time:
        return later.time - earlier.time
    return timedelta.max if earlier.time or later.time else timedelta()


def _refuse_unclear_repeats(moments: Moments, unassigned: list[str]) -> None:
    """A case that comes again at once may be another run, another setting, or the next second of a load test."""
    latest: dict[tuple[str, str], Entry] = {}
    for entry in (entry for entries in _in_order(moments) for entry in entries if entry.metrics):
        earlier, latest[entry.case, entry.repetition] = latest.get((entry.case, entry.repetition)), entry
        if not earlier or (pause := _pause(earlier, entry)) >= SHORTEST_PAUSE_BETWEEN_RUNS:
            continue
        lines = f"lines {earlier.line} and {entry.line}"
        if pause and not entry.labels.revision:
            raise BadInputError(
                f"{lines} are {pause.total_seconds():g} s apart, like samples of one test. Import the test's summary "
                f"instead. If each row is a run of its own, pass {REPEATS}."
            )
        if len(unassigned) > 1:
            raise BadInputError(
                f"{lines} measure the same thing. If they are repeated runs, pass {REPEATS}. If a column tells them "
                f"apart, name it, as in {how_to_say(unassigned[0], 'param')}."
            )


def _runs(moments: Moments) -> Iterator[list[Entry]]:
    """The rows of each run. A case that comes again at the same time is in another run."""
    for session in _sessions(_in_order(moments)):
        runs: dict[int, list[Entry]] = defaultdict(list)
        seen: Counter[str] = Counter()
        for entries in session:
            for entry in entries:
                seen[entry.case] += 1
                runs[seen[entry.case]].append(entry)
        yield from runs.values()


def _sessions(moments: list[list[Entry]]) -> Iterator[list[list[Entry]]]:
    """Joins rows that were stamped one after another. When a case comes again, cuts at the longest pause since."""
    pauses = [timedelta(), *(_pause(earlier[0], later[0]) for earlier, later in pairwise(moments))]
    start = 0
    last_seen: dict[str, int] = {}
    for now, entries in enumerate(moments):
        repeated = max(last_seen.get(entry.case, -1) for entry in entries)
        if pauses[now] > LONGEST_PAUSE_IN_A_RUN or repeated >= start:
            cut = max(range(now, max(repeated, start), -1), key=pauses.__getitem__)
            yield moments[start:cut]
            start = cut
        last_seen.update((entry.case, now) for entry in entries)
    yield moments[start:]


def _result(entries: list[Entry]) -> Result:
    result, first, last = Result(FORMAT), entries[0], entries[-1]
    run, labels = result.run, first.labels
    run.suite, run.revision, run.branch = labels.suite, labels.revision, labels.branch or None
    run.started_at, run.finished_at = first.time, last.time if last.time != first.time else None
    if labels.environment:
        run.environment, run.environment_name = {"name": labels.environment}, labels.environment
    for entry in entries:
        run.reported += entry.metrics
        if entry.failed:
            result.fail(entry.case.strip() or "The run", "The file marks it so.")
    return result

"""The 15-column CSV of kfp-tekton's performance test."""

import re
from collections.abc import Iterator
from typing import Any

from perf_assets.benchmarks.model import fingerprint
from perf_assets.benchmarks.pipelines.tables import PIPELINE_RUNS
from perf_assets.delimited import column_key
from perf_assets.errors import BadInputError
from perf_assets.history.importers.result import Result
from perf_assets.history.importers.sheet import SUMMARY_ROWS, Sheet, at_line
from perf_assets.history.importers.times import read_time

FORMAT = "kfp-tekton-csv"
DURATIONS = {
    "compile_time": "compile_s",
    "submit_time": "submit_s",
    "run_time": "duration_s",
    "total_time_spent_on_tasks": "task_time_s",
    "time_spent_outside_of_tasks": "outside_tasks_s",
}
COUNTS = {"total_number_of_tasks": "task_count", "num_runs": "custom_task_count"}
STATUSES = {
    **dict.fromkeys(["succeeded", "completed"], "succeeded"),
    **dict.fromkeys(["terminated", "cancelled", "skipped"], "cancelled"),
    **dict.fromkeys(["timed_out", "pipelineruntimeout"], "timed_out"),
    "running": "running",
}
_DAYS = re.compile(r"-?\d+ days?")
_DURATION = re.compile(r"(?:(-?\d{1,9}) days?, ?)?(\d{1,9}):(\d\d):(\d\d(?:[.,]\d+)?)")
_FILE_NAME = re.compile(r"perf_test_(\d{8})_(\d{6})_N(\d+)")


def recognises(names: list[str]) -> bool:
    return {"pipeline", "status", "compile_time", "run_time"} <= set(map(column_key, names))


def read(sheet: Sheet) -> list[Result]:
    result = Result(FORMAT, default_suite="pipelines")
    result.run.environment = {"backend": "kfp-tekton", "imported": True}
    if named := _FILE_NAME.match(sheet.file_name):
        result.run.started_at = read_time(f"{named[1]}T{named[2]}")
        result.run.parameters = {"workers": int(named[3])}
    rows = []
    for line, cells in sheet.rows():
        if cells[0].lower() not in SUMMARY_ROWS:
            try:
                rows.append(_row(sheet.header.names, list(_rejoined(cells))))
            except BadInputError as fault:
                raise at_line(line, fault) from None
    names, file_id = {row["name"] for row in rows}, fingerprint({"rows": rows, "at": result.run.started_at})
    by_pipeline: dict[str, list[dict[str, Any]]] = {}
    for number, row in enumerate(rows):
        row |= {"pipeline": _pipeline(row["name"], names), "pipeline_run_id": f"{file_id}-{number}"}
        by_pipeline.setdefault(row["pipeline"], []).append(row)
    for pipeline, copies in by_pipeline.items():
        _add_metrics(result, pipeline, copies)
    for row in rows:
        # The script subtracts the sum of the tasks, so below zero it only says that tasks overlapped.
        if (row.get("outside_tasks_s") or 0) < 0:
            row["outside_tasks_s"] = None
    result.rows[PIPELINE_RUNS] = rows
    return [result]


def _rejoined(cells: list[str]) -> Iterator[str]:
    """The script writes `-1 day, 23:57:36` without quotes, which makes two cells of it."""
    remaining = iter(cells)
    for cell in remaining:
        yield f"{cell}, {next(remaining, '')}" if _DAYS.fullmatch(cell) else cell


def _row(names: list[str], cells: list[str]) -> dict[str, Any]:
    if len(cells) < len(list(filter(None, names))) or any(cells[len(names) :]):
        raise BadInputError(f"it has {len(cells)} cells under {len(names)} headings. Correct or delete the row.")
    given = dict(zip(map(column_key, names), cells, strict=False))
    if not given["pipeline"]:
        raise BadInputError("it names no pipeline. Correct or delete the row.")
    row: dict[str, Any] = {column: _seconds(given[key]) for key, column in DURATIONS.items() if given.get(key)}
    for key, column in COUNTS.items():
        if count := given.get(key):
            if not re.fullmatch(r"\d{1,9}(\.0+)?", count):
                raise BadInputError(f"{count[:60]!r} is not a number of tasks. Correct or delete the row.")
            row[column] = int(float(count))
    status = STATUSES.get(column_key(given["status"]), "failed")
    names_and_status = {"name": given["pipeline"], "status": status, "reason": given["status"][:60]}
    return row | names_and_status | {"backend": "kfp-tekton", "wait_s": row.get("duration_s")}


def _seconds(cell: str) -> float:
    if not (found := _DURATION.fullmatch(cell)):
        raise BadInputError(f"{cell[:60]!r} is not a duration like 0:02:24.5. Correct or delete the row.")
    days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in found.groups("0"))
    return round(((days * 24 + hours) * 60 + minutes) * 60 + seconds, 6)


def _pipeline(name: str, names: set[str]) -> str:
    """The script numbers copies from 0 and joins the number to the name: step20 is copy 0 of step2, or 20 of step.

    Our own export numbers them from 1, after a hyphen.
    """
    base, _, number = name.rpartition("-")
    if number.isdecimal() and f"{base}-1" in names and f"{base}-0" not in names:
        return base
    bases = (name[:end] for end in range(max(len(name) - 6, 1), len(name)) if re.fullmatch(r"0|[1-9]\d*", name[end:]))
    return next((base for base in bases if f"{base}0" in names), name)


def _add_metrics(result: Result, pipeline: str, copies: list[dict[str, Any]]) -> None:
    for column in DURATIONS.values():
        values = [row[column] for row in copies if row["status"] == "succeeded" and column in row]
        errors = [f"{row['name']}: {row['reason']}" for row in copies if row["status"] != "succeeded"]
        # Under a name of its own, since it is not what the pipelines suite means by time outside tasks.
        metric = "run_minus_tasks" if column == "outside_tasks_s" else column.removesuffix("_s")
        result.add_samples(f"{pipeline}_{metric}", "s", "lower", values, errors if column == "duration_s" else ())

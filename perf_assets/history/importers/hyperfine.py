"""`hyperfine --export-json`, of hyperfine 1 and 2."""

from itertools import zip_longest
from typing import Any, Literal

import msgspec

from perf_assets.history.importers.result import Result

FORMAT = "hyperfine"


class _Time(msgspec.Struct):
    value: float
    unit: Literal["second"] = "second"


class _Run(msgspec.Struct):
    time_wall_clock: _Time
    exit_code: int | None = 0


class _Summary(msgspec.Struct, kw_only=True):
    mean: float | None = None
    stddev: float | None = None
    median: float | None = None
    min: float | None = None
    unit: Literal["second"] = "second"


class _Summaries(msgspec.Struct):
    time_wall_clock: _Summary | None = None


class _Command(_Summary):
    command: str
    parameters: dict[str, Any] = {}
    # hyperfine 1, which also has the summary's fields here.
    times: list[float] | None = None
    exit_codes: list[int | None] | None = None
    # hyperfine 2.
    name: str | None = None
    measurements: list[_Run] = []
    summary: _Summaries = msgspec.field(default_factory=_Summaries)

    @property
    def title(self) -> str:
        return " ".join((self.name or self.command).split())

    @property
    def settings(self) -> dict[str, str]:
        return {
            key: str(each.get("value") if isinstance(each, dict) else each) for key, each in self.parameters.items()
        }

    @property
    def runs(self) -> list[tuple[float, int | None]]:
        """Each run's seconds and exit status."""
        if self.times:
            return list(zip_longest(self.times, (self.exit_codes or [])[: len(self.times)], fillvalue=0))
        return [(run.time_wall_clock.value, run.exit_code) for run in self.measurements]


class _File(msgspec.Struct):
    results: list[_Command]
    schema_version: Literal[1, 2] = 1


def recognises(document: dict[str, Any]) -> bool:
    match document:
        case {"results": [{"command": _}, *_]}:
            return True
    return False


def read(document: dict[str, Any]) -> Result:
    result = Result(FORMAT, default_suite=FORMAT)
    commands = msgspec.convert(document, _File, strict=False).results
    # A parameter that only the set-up uses does not show in the commands, so it joins all their names.
    unseen = {key for each in commands for key, value in each.settings.items() if value not in each.title}
    taken: set[str] = set()
    for command in commands:
        name = " ".join(
            [command.title, *(f"{key}={value}" for key, value in command.settings.items() if key in unseen)]
        )
        name = f"{name} #{len(taken) + 1}" if name in taken else name
        taken.add(name)
        if runs := command.runs:
            _add_runs(result, name, runs)
        else:
            summary = command.summary.time_wall_clock or command
            result.add(name, summary.mean, "s", "lower", std=summary.stddev, best=summary.min, median=summary.median)
    return result


def _add_runs(result: Result, name: str, runs: list[tuple[float, int | None]]) -> None:
    """hyperfine exports failures only under --ignore-failure, so a status that every run has is the expected one.

    It goes into the name, and the plain name counts as failed: a command that begins to crash must not look faster.
    """
    statuses = {status for _, status in runs}
    expected = (statuses.pop() or 0) if len(statuses) == 1 else 0
    times = [time for time, status in runs if status == expected]
    unexpected = [status for _, status in runs if status != expected]
    errors = ["Ended by a signal." if status is None else f"Exit status {status}." for status in unexpected]
    result.add_samples(f"{name} exit={expected}" if expected else name, "s", "lower", times, errors)
    if expected:
        result.fail(name, f"Exit status {expected}.")

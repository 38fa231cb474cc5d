"""`hyperfine --export-json`."""

from itertools import zip_longest
from typing import Any

import msgspec

from perf_assets.history.importers.result import Result

FORMAT = "hyperfine"


class _Command(msgspec.Struct):
    command: str
    mean: float | None = None
    stddev: float | None = None
    times: list[float] | None = None
    exit_codes: list[int | None] | None = None
    parameters: dict[str, Any] = {}


class _File(msgspec.Struct):
    results: list[_Command]


def recognises(document: dict[str, Any]) -> bool:
    match document:
        case {"results": [{"command": _}, *_]}:
            return True
    return False


def read(document: dict[str, Any]) -> Result:
    result = Result(FORMAT, default_suite=FORMAT)
    commands = msgspec.convert(document, _File, strict=False).results
    taken: set[str] = set()
    for command in commands:
        # A parameter that only the set-up uses does not show in the command.
        unseen = (f"{key}={value}" for key, value in command.parameters.items() if str(value) not in command.command)
        name = " ".join([*command.command.split(), *unseen])
        name = f"{name} #{len(taken) + 1}" if name in taken else name
        taken.add(name)
        if not command.times:
            result.add(name, command.mean, "s", "lower", command.stddev)
            continue
        runs = list(zip_longest(command.times, (command.exit_codes or [])[: len(command.times)], fillvalue=0))
        errors = ("Ended by a signal." if code is None else f"Exit status {code}." for _, code in runs if code != 0)
        result.add_samples(name, "s", "lower", (time for time, code in runs if code == 0), errors)
    return result

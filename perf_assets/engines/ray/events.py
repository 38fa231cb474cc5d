"""What a suite tells its owner. Events are marked lines on standard output, since that is all a Ray job can return."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from perf_assets.benchmarks.load import one_line
from perf_assets.benchmarks.model import Measurement
from perf_assets.errors import BadInputError, PerfAssetsError

MARK = "perf-assets-event "


def emit(event: str, **details: Any) -> None:
    # On a line of its own, whatever Ray left unfinished on the line before.
    sys.stdout.write(f"\n{MARK}{json.dumps({'event': event, **details})}\n")
    sys.stdout.flush()


def parse(line: str) -> dict[str, Any] | None:
    return json.loads(line.removeprefix(MARK)) if line.startswith(MARK) and line.endswith("}\n") else None


def step(doing: str, within_s: float, *, shown: bool = True) -> None:
    """Gives every wait until the next step a deadline. The owner enforces it, so it holds even if Ray hangs."""
    emit("step", doing=doing, within_s=within_s, shown=shown)


def measured(measurements: Iterable[Measurement], client_cpu_s: float) -> None:
    emit("measured", measurements=list(map(asdict, measurements)), client_cpu_s=client_cpu_s)


@contextmanager
def reporting_failure() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        reason = str(error) if isinstance(error, PerfAssetsError) else one_line(error)
        emit("failed", reason=reason, bad_input=isinstance(error, BadInputError))
        raise

"""Times and settings as the report writes them."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache

from perf_assets.history.order import RunEntry, time_of
from perf_assets.history.series import Series


def minute(epoch_s: float | None) -> str:
    return "" if epoch_s is None else f"{datetime.fromtimestamp(epoch_s, UTC):%Y-%m-%d %H:%M} UTC"


def day(run: RunEntry) -> str:
    """The date by which the run is ordered; empty if it has none, or if its revision is that date."""
    date = minute(time_of(run))[:10]
    return "" if date in run.revision else date


@lru_cache(maxsize=1024)
def settings_text(settings_json: str) -> str:
    settings = [(key, value) for key, value in json.loads(settings_json).items() if value not in (None, {}, [])]
    return ", ".join(f"{key}: {value if isinstance(value, str) else json.dumps(value)}" for key, value in settings)


def variant_labels(all_series: Sequence[Series]) -> dict[str, str]:
    """For series that share a suite and a name, the settings that tell them apart, by series id."""
    namesakes: dict[tuple[str, str], list[Series]] = defaultdict(list)
    for series in all_series:
        namesakes[series.suite, series.name].append(series)
    labels = {}
    for group in namesakes.values():
        if len(group) > 1:
            settings = [
                {"unit": each.unit, **json.loads(each.environment), **json.loads(each.parameters)} for each in group
            ]
            for series, own in zip(group, settings, strict=True):
                differing = {key: value for key, value in own.items() if any(s.get(key) != value for s in settings)}
                labels[series.series_id] = settings_text(json.dumps(differing)) or series.environment_id
    return labels

"""Words for the settings that tell series of one name apart."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from perf_assets.history.series import Series


@lru_cache(maxsize=1024)
def settings_text(settings_json: str) -> str:
    settings = [(key, value) for key, value in json.loads(settings_json).items() if value not in (None, {}, [])]
    return ", ".join(f"{key}: {value if isinstance(value, str) else json.dumps(value)}" for key, value in settings)


def _settings(series: Series) -> dict[str, object]:
    """An environment that the user named goes by that name, and not by its hardware."""
    is_hash = re.fullmatch(r"[0-9a-f]{12}", series.environment_id)
    environment = json.loads(series.environment) if is_hash else {"environment": series.environment_id}
    return {"unit": series.unit, **environment, **json.loads(series.parameters)}


def variant_labels(all_series: Iterable[Series]) -> dict[str, str]:
    """For series that share a suite and a name, the settings that tell them apart, by series id."""
    namesakes: dict[tuple[str, str], list[Series]] = defaultdict(list)
    for series in all_series:
        namesakes[series.suite, series.name].append(series)
    labels = {}
    for group in namesakes.values():
        if len(group) > 1:
            settings = list(map(_settings, group))
            for series, own in zip(group, settings, strict=True):
                differing = {key: value for key, value in own.items() if any(s.get(key) != value for s in settings)}
                labels[series.series_id] = settings_text(json.dumps(differing)) or series.environment_id
    return labels

"""Times as the report writes them."""

from datetime import UTC, datetime

from perf_assets.history.order import RunEntry, time_of


def minute(epoch_s: float | None) -> str:
    return "" if epoch_s is None else f"{datetime.fromtimestamp(epoch_s, UTC):%Y-%m-%d %H:%M} UTC"


def day(run: RunEntry) -> str:
    """The date by which the run is ordered; empty if it has none, or if its revision is that date."""
    date = minute(time_of(run))[:10]
    return "" if date in run.revision else date

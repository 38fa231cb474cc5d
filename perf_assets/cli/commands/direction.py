from typing import Literal

import click

from perf_assets.cli.history import amend_history, suite_option
from perf_assets.cli.output import print_rows


@click.command("direction")
@click.argument("metric")
@click.argument("better", type=click.Choice(["lower", "higher", "neither"], case_sensitive=False))
@suite_option
def command(metric: str, better: Literal["lower", "higher", "neither"], suites: tuple[str, ...]) -> None:
    """Say which way is better for a metric.

    In METRIC, * stands for any text. A metric with neither direction never fails the gate.
    """
    config = {"metric": metric, "better": better, "suites": list(suites)}
    store = amend_history("set_direction", {"metric_directions": config})
    rows = store.query("FROM metric_directions QUALIFY set_at = max(set_at) OVER () ORDER BY suite, name")
    print_rows(["suite", "metric", "better"], ([row["suite"], row["name"], better] for row in rows))

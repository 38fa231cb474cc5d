"""The gate replayed over Ray's published releases, beside the default rules of Conbench and github-action-benchmark.

    python benchmarks/gate_replay.py --ray RAY/release/perf_metrics

Each metric is judged at each release from its sixteenth on: as published, and made 30 % worse. Alarms on the
published values include Ray's real regressions, which nobody has labelled. The gate's constants were chosen on this
history. The peers' rules are written here from their sources; neither program is run.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pandas as pd
from change_detection import ray_series

from perf_assets.cli.output import print_rows
from perf_assets.history.findings import Rule
from perf_assets.history.policy import Policy
from perf_assets.history.series import Series

FIRST_POINT = 15

Alarm = Callable[[float], bool]
"""Whether a rule fails this value."""


def ours(series: Series, point: int, metrics: int) -> Alarm:
    def fails(value: float) -> bool:
        changed = replace(series, values=np.append(series.values[:point], value))
        return Rule(changed, {}, metrics, Policy()).judge(range(point), [point]).verdict == "regression"

    return fails


def conbench(series: Series, point: int, metrics: int) -> Alarm:
    """A z-score beyond 5, against the last 100 commits less their outliers, with no shift marked by hand."""
    past = pd.Series(series.values[:point])
    steps = past.diff()
    usual = steps.where(steps.between(*steps.quantile([0.05, 0.95]))).rolling(100, min_periods=1)
    is_jump = ((steps - usual.mean()) / usual.std()).abs() > 5
    past = past[~(is_jump & is_jump.shift(-1, fill_value=False))]
    means = past.rolling(100, min_periods=1).mean()
    deviation = (past - means.shift().fillna(past)).tail(100).std()
    sign = 1 if series.better == "lower" else -1
    return lambda value: bool(deviation and sign * (value - means.iloc[-1]) / deviation > 5)


def github_action_benchmark(series: Series, point: int, metrics: int) -> Alarm:
    """More than twice as bad as the previous run."""
    previous = series.values[point - 1]
    return lambda value: bool((value / previous if series.better == "lower" else previous / value) > 2)


def replay(rule: Callable[[Series, int, int], Alarm], all_series: list[Series]) -> list[float]:
    """The percentage of alarms: as published, with a rate cut by 30 %, and with a rate divided by 1.3."""
    sizes = Counter(series.suite for series in all_series)
    alarms = []
    for series in all_series:
        factors = (1, 1.3, 1.3) if series.better == "lower" else (1, 0.7, 1 / 1.3)
        for point in range(FIRST_POINT, len(series.values)):
            fails = rule(series, point, sizes[series.suite])
            alarms.append([fails(series.values[point] * factor) for factor in factors])
    return [round(100 * float(share), 1) for share in np.mean(alarms, axis=0)]


@click.command(help=__doc__)
@click.option("--ray", type=click.Path(exists=True, path_type=Path), required=True, help="Ray's release results.")
def main(ray: Path) -> None:
    all_series = ray_series(ray)
    rules = {"perf-assets": ours, "Conbench": conbench, "github-action-benchmark": github_action_benchmark}
    header = ["rule", "% alarms, untouched", "% caught: times x 1.3, rates x 0.7", "times x 1.3, rates / 1.3"]
    print_rows(header, ([name, *replay(rule, all_series)] for name, rule in rules.items()))


if __name__ == "__main__":
    main()

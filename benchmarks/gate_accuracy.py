"""How often `check` passes an unchanged suite of 100 metrics, and catches one regression in it. Synthetic data.

python benchmarks/gate_accuracy.py
"""

import click
import numpy as np
from synthetic_series import NOISE_KINDS, noise

from perf_assets.cli.output import print_rows
from perf_assets.history.changes import detect_changes
from perf_assets.history.gate import judge
from perf_assets.history.order import RunEntry
from perf_assets.history.series import Series
from perf_assets.history.state import History


def regressed_metrics(runs: np.ndarray) -> set[str]:
    timeline = [RunEntry(str(run), "suite", str(run), None, None, None, run) for run in range(runs.shape[1])]
    places, positions = {run.run_id: run.arrival for run in timeline}, np.arange(len(timeline))
    series = [
        Series(str(metric), "suite", str(metric), "s", "lower", "", "", "", "", timeline, places, positions, values)
        for metric, values in enumerate(runs)
    ]
    history = History({"suite": timeline}, series, {}, {})
    gate = judge(history.with_changes(detect_changes(history)))
    return {finding.series.name for finding in gate.findings("regression")}


@click.command(help=__doc__)
@click.option("--suites", default=200, show_default=True)
def main(suites: int) -> None:
    rng = np.random.default_rng(2027)
    rows = []
    for kind, length in [*((NOISE_KINDS[0], length) for length in (6, 10)), *((kind, 30) for kind in NOISE_KINDS)]:
        passed = caught = 0
        for _ in range(suites):
            runs = np.exp([noise(rng, length, kind, width=0.02) for _ in range(100)])
            passed += not regressed_metrics(runs)
            runs[0, -1] *= 1.3
            caught += "0" in regressed_metrics(runs)
        rows.append([kind, length, 100 * passed / suites, 100 * caught / suites])
    print_rows(["2 % noise", "runs", "% of unchanged suites passed", "% of 30 % regressions caught"], rows)


if __name__ == "__main__":
    main()

"""How often `check` passes an unchanged suite of 100 metrics, and catches a 30 % regression in one. Synthetic data.

python benchmarks/gate_accuracy.py
"""

import click
import numpy as np
from synthetic_series import NOISE_KINDS, noise

from perf_assets.cli.output import print_rows
from perf_assets.history.changes import detect_changes
from perf_assets.history.gate import SuiteResult, judge
from perf_assets.history.order import RunEntry
from perf_assets.history.series import Series
from perf_assets.history.state import History

METRICS, WIDTH, REGRESSION = 100, 0.02, 1.3


def gate_of(runs: np.ndarray) -> SuiteResult:
    timeline = [RunEntry(str(run), "suite", str(run), None, None, None, run) for run in range(runs.shape[1])]
    places, positions = {run.run_id: run.arrival for run in timeline}, np.arange(len(timeline))
    series = [
        Series(str(metric), "suite", str(metric), "s", "lower", "", "", "", "", timeline, places, positions, values)
        for metric, values in enumerate(runs)
    ]
    history = History({"suite": timeline}, series, {}, {})
    return judge(history.with_changes(detect_changes(history))).suites[0]


def outcomes(rng: np.random.Generator, kind: str, length: int) -> list[bool]:
    runs = np.exp([noise(rng, length + 1, kind, WIDTH) for _ in range(METRICS)])
    passed = gate_of(runs[:, :length]).outcome == "passed"
    runs[0, length - 1 :] *= REGRESSION
    first, second = gate_of(runs[:, :length]), gate_of(runs)
    lists = first.moved, first.moved + first.unconfirmed, first.moved + second.moved
    return [passed, *(any(each.series.name == "0" and each.verdict == "regression" for each in of) for of in lists)]


def ceiling(rng: np.random.Generator, kind: str) -> float:
    """What one run can show, given the true level and noise: the share caught by the threshold that passes 95 %."""
    draws = np.concatenate([noise(rng, 1000, kind, WIDTH) for _ in range(1000)])
    return float(np.mean(draws + np.log(REGRESSION) > np.quantile(draws, 0.95 ** (1 / METRICS))))


@click.command(help=__doc__)
@click.option("--suites", default=1000, show_default=True)
@click.option("--noise", "kinds", type=click.Choice(NOISE_KINDS), multiple=True, default=NOISE_KINDS)
@click.option("--runs", "length", default=30, show_default=True)
@click.option("--seed", default=2027, show_default=True)
def main(suites: int, kinds: tuple[str, ...], length: int, seed: int) -> None:
    rows = []
    for kind in kinds:
        rng = np.random.default_rng([seed, NOISE_KINDS.index(kind)])
        shares = [*np.mean([outcomes(rng, kind, length) for _ in range(suites)], axis=0), ceiling(rng, kind)]
        rows.append([kind, *(round(100 * float(share), 1) for share in shares)])
    caught = ["% of regressions fail at once", "or are listed", "fail by the second run", "ceiling for one run"]
    print_rows(["2 % noise", "% of unchanged suites pass", *caught], rows)


if __name__ == "__main__":
    main()

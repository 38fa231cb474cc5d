"""How often `check` passes an unchanged suite of 100 metrics, and catches a 30 % regression in one. Synthetic data.

python benchmarks/gate_accuracy.py
"""

import click
import numpy as np
from synthetic_series import NOISE_KINDS, noise

from perf_assets.cli.output import print_rows
from perf_assets.history.gate import judge
from perf_assets_tests.history.builders import found, in_memory

METRICS, REGRESSION = 100, 1.3


def outcomes(rng: np.random.Generator, kind: str, length: int, width: float) -> list[bool]:
    """Without and with `--confirm`: whether the unchanged suite passes, and whether the regression fails."""
    runs = np.exp([noise(rng, length + 1, kind, width) for _ in range(METRICS)])
    revisions = [str(min(run, length - 1)) for run in range(length + 1)]

    def gates() -> list:
        return [judge(in_memory(runs[:, :length])), judge(in_memory(runs, revisions, confirm=True))]

    passed = [gate.outcome == "passed" for gate in gates()]
    runs[0, length - 1 :] *= REGRESSION
    caught = ["m000" in dict(found(gate)) for gate in gates()]
    return [passed[0], caught[0], passed[1], caught[1]]


@click.command(help=__doc__)
@click.option("--suites", default=1000, show_default=True)
@click.option("--noise", "kinds", type=click.Choice(NOISE_KINDS), multiple=True, default=NOISE_KINDS)
@click.option("--runs", "length", default=30, show_default=True)
@click.option("--seed", default=2027, show_default=True)
@click.option("--width", default=0.02, show_default=True, help="The noise's standard deviation.")
def main(suites: int, kinds: tuple[str, ...], length: int, seed: int, width: float) -> None:
    rows = []
    for kind in kinds:
        rng = np.random.default_rng([seed, NOISE_KINDS.index(kind)])
        shares = np.mean([outcomes(rng, kind, length, width) for _ in range(suites)], axis=0)
        rows.append([kind, *(round(100 * float(share), 1) for share in shares)])
    columns = ["% of unchanged suites pass", "% of regressions fail", "with --confirm and two runs: pass", "fail"]
    print_rows([f"{100 * width:g} % noise", *columns], rows)


if __name__ == "__main__":
    main()

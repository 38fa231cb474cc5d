"""How long `import` and `check` take through the real command. All but Ray's data is synthetic.

python benchmarks/history_speed.py --ray RAY/release/perf_metrics
"""

import json
import statistics
import tempfile
from pathlib import Path

import click
import numpy as np
from synthetic_series import NOISE_KINDS, noise, with_steps
from timing import PERF_ASSETS, timed

from perf_assets.cli.output import print_rows


def seconds(data: Path, *arguments: object, status: int = 0) -> float:
    return round(timed(*PERF_ASSETS, *arguments, data=data, statuses=(0, status)).seconds, 2)


def history(series: int, points: int) -> np.ndarray:
    """A row per run. Half of the series have steps."""
    rng = np.random.default_rng(2027)
    flat = (100 * np.exp(noise(rng, points, NOISE_KINDS[number // 2 % 4])) for number in range(series))
    return np.stack([with_steps(rng, values, number % 2 * 2).values for number, values in enumerate(flat)], axis=1)


def write_csv(path: Path, runs: np.ndarray, *, long: bool) -> Path:
    if long:
        rows = (f"1.{run},m{metric},{value:.5g},ms,lower" for (run, metric), value in np.ndenumerate(runs))
        header = "revision,metric,value,unit,better"
    else:
        rows = (f"1.{run},lower," + ",".join(f"{value:.5g}" for value in row) for run, row in enumerate(runs))
        header = "revision,better," + ",".join(f"m{metric}" for metric in range(runs.shape[1]))
    path.write_text("\n".join([header, *rows]))
    return path


def adding_one(folder: Path, stored: int, metrics: int) -> float:
    """The median of three, each a new run of the one suite that holds all stored runs."""
    runs, data = history(metrics, stored + 3), folder / f"data-{stored}-{metrics}"
    seconds(data, "import", write_csv(folder / "suite.csv", runs[:stored], long=False))
    times = []
    for run in range(stored, stored + 3):
        entries = [
            {"perf_metric_name": f"m{metric}", "perf_metric_value": value, "perf_metric_type": "LATENCY"}
            for metric, value in enumerate(runs[run].tolist())
        ]
        (folder / "suite.json").write_text(json.dumps({"perf_metrics": entries}))
        times.append(seconds(data, "import", folder / "suite.json", "--revision", f"1.{run}"))
    return statistics.median(times)


@click.command(help=__doc__)
@click.option("--ray", type=click.Path(exists=True, path_type=Path), help="Ray's tree of release results.")
@click.option("--metrics", default=100, show_default=True, help="The metrics of each stored run.")
def main(ray: Path | None, metrics: int) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder, runs = Path(temporary), history(1000, 300)
        # One of Ray's files is invalid.
        rows = [("import Ray's history", seconds(folder / "ray", "import", ray, status=2), "10")] if ray else []
        for shape in ("wide", "long"):
            file = write_csv(folder / f"{shape}.csv", runs, long=shape == "long")
            rows.append((f"import 1,000 series of 300, {shape} CSV", seconds(folder / shape, "import", file), "15"))
        few, many = (adding_one(folder, stored, metrics) for stored in (100, 10_000))
        rows.append((f"add a run to 100, of {metrics} metrics each", few, ""))
        rows.append(("add a run to 10,000", many, f"{2 * few:.2f}"))
        large = folder / "large"
        seconds(large, "import", write_csv(folder / "large.csv", history(10_000, 30), long=False))
        checks = [seconds(large, "check", status=1) for _ in range(3)]
        rows.append(("check 10,000 metrics of 30 runs", statistics.median(checks), ""))
    print_rows(["task", "seconds", "target: under"], rows)


if __name__ == "__main__":
    main()

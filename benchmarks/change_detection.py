"""The detector beside Otava, asv and ruptures, on synthetic series and on Ray's published history.

    python -m venv /tmp/peers && /tmp/peers/bin/pip install apache-otava asv ruptures
    python benchmarks/change_detection.py --peers /tmp/peers/bin/python --ray RAY/release/perf_metrics

The detector's constants were chosen on seeds 1 and 2. Any other seed gives series that it was not tuned to.
600 series bring only one or two false alarms, so take that rate from 10,000 or more.
"""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
from synthetic_series import Case, delay_cases, f1, hits, mixed_cases, short_and_spiky_cases, with_steps

from perf_assets.catalog import open_store
from perf_assets.cli.output import print_rows
from perf_assets.history import detector
from perf_assets.history.importers.gather import Request
from perf_assets.history.importers.publish import import_results
from perf_assets.history.series import Series, load_series
from perf_assets.store import Provenance

Detector = Callable[[list[np.ndarray]], tuple[list[list[int]], float]]
DELAYS = range(1, 31)


def ours(series: list[np.ndarray]) -> tuple[list[list[int]], float]:
    started = time.process_time()
    found = [[shift.point for shift in detector.find_shifts(values)] for values in series]
    return found, time.process_time() - started


def peer(python: Path, name: str, series: list[np.ndarray]) -> tuple[list[list[int]], float]:
    command = [python, Path(__file__).with_name("peer_detectors.py"), name]
    given = json.dumps([values.tolist() for values in series])
    return json.loads(subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout)


def on_synthetic(detect: Detector, cases: list[Case], growing: list[Case]) -> dict[str, float]:
    found, seconds = detect([case.values for case in cases])
    flat = [(case, alarms) for case, alarms in zip(cases, found, strict=True) if not case.steps]
    prefixes = iter(detect([case.values[: case.steps[0] + delay] for case in growing for delay in DELAYS])[0])
    seen = [[delay for delay in DELAYS if hits(case.steps, next(prefixes))] for case in growing]
    return {
        "F1": f1(zip((case.steps for case in cases), found, strict=True)),
        "false alarms per 1,000": 1000 * sum(len(each) for _, each in flat) / sum(len(c.values) for c, _ in flat),
        "median delay": float(np.median([min(delays, default=np.inf) for delays in seen])),
        "CPU s": seconds,
    }


def on_real_noise(detect: Detector, series: list[np.ndarray], seed: int) -> dict[str, float]:
    """Ray's series have real shifts that nobody has labelled, so a step is planted in two ways."""
    rng = np.random.default_rng(seed)
    shuffled = [rng.permutation(values) for values in series for _ in range(5)]
    alarmed = detect(shuffled)[0]
    in_shuffled = [with_steps(rng, values, 1) for values in shuffled]
    found = detect([case.values for case in in_shuffled])[0]

    # In published order, what a detector reports without the step counts neither for it nor against it.
    in_published = [with_steps(rng, values, 1) for values in series for _ in range(5)]
    anyway = [points for points in detect(series)[0] for _ in range(5)]
    added = [
        (case.steps, [point for point in points if hits(case.steps, [point]) or not hits(known, [point])])
        for case, known, points in zip(in_published, anyway, detect([c.values for c in in_published])[0], strict=True)
        if not hits(case.steps, known)
    ]
    return {
        "Ray shuffled: % alarmed": 100 * float(np.mean([bool(points) for points in alarmed])),
        "planted in shuffled: F1": f1(zip((case.steps for case in in_shuffled), found, strict=True)),
        "planted in published: F1": f1(added),
    }


def ray_series(tree: Path) -> list[Series]:
    with tempfile.TemporaryDirectory() as folder:
        store = open_store(folder)
        import_results(store, Provenance("imported_results"), Request([tree.absolute()]))
        with store.connect() as connection:
            return load_series(connection)


@click.command(help=__doc__)
@click.option("--peers", type=click.Path(exists=True, path_type=Path), help="A Python that has the three peers.")
@click.option("--ray", type=click.Path(exists=True, path_type=Path), help="Ray's tree of release results.")
@click.option("--series", "count", default=600, show_default=True)
@click.option("--seed", default=2027, show_default=True)
@click.option("--significance", default=detector.SIGNIFICANCE, help="Ours. 0.4 alarms on Ray nearly as often as Otava.")
@click.option("--short", is_flag=True, help="Series of 20 to 300 points, with spikes of 15 to 100 %.")
def main(peers: Path | None, ray: Path | None, count: int, seed: int, significance: float, short: bool) -> None:
    detector.SIGNIFICANCE = significance
    rng = np.random.default_rng(seed)
    cases = (short_and_spiky_cases if short else mixed_cases)(rng, count)
    growing = delay_cases(rng, min(count // 15, 200))
    real = [series.values for series in ray_series(ray) if len(series.values) >= 20] if ray else []
    detectors: dict[str, Detector] = {"perf-assets": ours}
    detectors |= {name: partial(peer, peers, name) for name in ("Otava", "asv", "ruptures") if peers}
    scores = {
        name: on_synthetic(detect, cases, growing) | (on_real_noise(detect, real, seed) if real else {})
        for name, detect in detectors.items()
    }
    rows = ([name, *(round(value, 3) for value in score.values())] for name, score in scores.items())
    print_rows(["detector", *scores["perf-assets"]], rows)


if __name__ == "__main__":
    main()

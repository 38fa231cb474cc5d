"""Times `perf-assets report` on synthetic series, and the page in Chromium.

python benchmarks/report_speed.py [SERIES...]
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import seconds

from perf_assets.catalog import open_store
from perf_assets_tests.browser import browser_page
from perf_assets_tests.report.stores import publish, runs_of
from perf_assets_tests.support import run_cli

POINTS = 300
SERIES_PER_SUITE = 100


def fill(folder, series):
    """Every fifth series has a step."""
    store, rng = open_store(folder), np.random.default_rng(0)
    for suite in range(series // SERIES_PER_SUITE):
        values = rng.lognormal(0, 0.03, (SERIES_PER_SUITE, POINTS))
        for row in values[::5]:
            row[rng.integers(20, POINTS - 5) :] *= rng.choice([0.7, 1.2, 1.6])
        publish(store, runs_of(f"suite-{suite}", {f"metric_{suite}_{n}": row for n, row in enumerate(values)}))
    store.refresh()


def measure(series):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PERF_ASSETS_DATA"] = folder
        fill(folder, series)
        run_cli("changes")
        first, again = (seconds(lambda: run_cli("report")) for _ in range(2))
        report = Path(folder, "report.html")
        with browser_page() as page:

            def until_drawn(action):
                return seconds(lambda: (action(), page.wait_for_selector("body[aria-busy=false]")))

            opening = until_drawn(lambda: page.goto(report.as_uri()))
            searching = until_drawn(lambda: page.get_by_label("Find a series").fill("metric_0_42"))
        print(
            f"{series:,} series of {POINTS} points: written in {first:.1f} s, again in {again:.1f} s; "
            f"{report.stat().st_size / 1e6:.1f} MB; "
            f"opened and drawn in {opening:.1f} s; one found and drawn in {searching:.2f} s"
        )


if __name__ == "__main__":
    for count in sys.argv[1:] or (100, 1000):
        measure(int(count))

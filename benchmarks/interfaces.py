"""Each feature through each interface that it has, at a usual size and at ten times that.

    python benchmarks/interfaces.py [FEATURE...] [--scale N]

Every run starts from an empty data folder. The Python call has most imports behind it, and stops at the tables.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[1]))

from features import FEATURES
from timing import PERF_ASSETS, seconds, timed

from perf_assets.catalog import open_store
from perf_assets_tests.platform.ui import graphql, running_ui
from perf_assets_tests.support import wait_for

REPOSITORY = {"repositoryLocationName": "perf_assets.definitions", "repositoryName": "__repository__"}
ADD_CELL = """mutation ($repository: RepositorySelector!) {
    addDynamicPartition(repositorySelector: $repository, partitionsDefName: "cell", partitionKey: "x") { __typename }
}"""
LAUNCH = "mutation ($run: ExecutionParams!) { launchRun(executionParams: $run) { __typename } }"
FINISHED = "{ runsOrError(filter: {statuses: [SUCCESS, FAILURE]}) { ... on Runs { results { status } } } }"


def in_ui(data, start):
    """From `start` until its run has succeeded, in a UI that is up and idle."""

    def run(url):
        start(url)
        runs = wait_for(lambda: time.sleep(0.4) or graphql(url, FINISHED)["runsOrError"]["results"], "the run", 1200)
        assert runs[-1]["status"] == "SUCCESS"

    with patch.dict(os.environ, PERF_ASSETS_DATA=str(data)), running_ui(data.with_suffix(".log")) as (url, _):
        time.sleep(10)
        return seconds(partial(run, url))


def launch(feature, url):
    tags = []
    if feature.job == "trace":
        tags = [{"key": "dagster/partition", "value": "x"}]
        graphql(url, ADD_CELL, repository=REPOSITORY)
    run = {
        "selector": REPOSITORY | {"jobName": feature.job},
        "runConfigData": {"ops": {asset: {"config": config} for asset, config in feature.config.items()}},
        "executionMetadata": {"tags": tags},
    }
    assert graphql(url, LAUNCH, run=run)["launchRun"]["__typename"] == "LaunchRunSuccess"


def measure(feature, folder):
    def command(*arguments):
        statuses = (0, 1) if arguments[0] == "check" else (0,)
        return timed(*PERF_ASSETS, *arguments, data=folder / "command", statuses=statuses).seconds

    for interface in ("python", "command") if feature.before else ():
        timed(*PERF_ASSETS, *feature.before, data=folder / interface)
    yield "Python", seconds(partial(feature.call, open_store(folder / "python")))
    yield "command", command(*feature.command)
    if feature.job:
        yield "UI run", in_ui(folder / "ui", partial(launch, feature))
    if feature.drop:
        inbox, path = feature.drop
        copy = shutil.copytree if path.is_dir() else shutil.copy
        yield "sensor", in_ui(folder / "sensor", lambda _: copy(path, folder / "sensor" / inbox / path.name))
    if feature.query:
        yield "sql", command("sql", feature.query)
    for arguments in feature.then:
        yield arguments[0], command(*arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("features", nargs="*", help=f"By default all: {', '.join(FEATURES)}.")
    parser.add_argument("--scale", type=int, action="append", help="By default 1 and 10.")
    options = parser.parse_args()
    for name in options.features or FEATURES:
        for scale in options.scale or (1, 10):
            with tempfile.TemporaryDirectory() as folder, FEATURES[name](Path(folder), scale) as feature:
                times = ", ".join(f"{interface} {took:.2f}" for interface, took in measure(feature, Path(folder)))
                print(f"{name}, {feature.size}: {times}", flush=True)


if __name__ == "__main__":
    main()

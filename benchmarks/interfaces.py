"""Figure 8 and import through each interface, on synthetic input of a usual size and of ten times that.

    python benchmarks/interfaces.py

Every run starts from an empty cell or suite. The Python call has its imports behind it, and stops at the tables.
"""

import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from history_speed import history, write_csv
from timing import PERF_ASSETS, timed

from perf_assets.catalog import open_store
from perf_assets.cli.output import print_rows
from perf_assets.history.changes import detect_changes
from perf_assets.history.importers.gather import Request
from perf_assets.history.importers.publish import import_results
from perf_assets.history.state import History
from perf_assets.store import Provenance
from perf_assets.traces.synthetic import write_cell
from perf_assets_tests.platform.ui import graphql, running_ui
from perf_assets_tests.support import wait_for
from perf_assets_tests.traces.cells import trace

REPOSITORY = {"repositoryLocationName": "perf_assets.definitions", "repositoryName": "__repository__"}
ADD_CELL = """mutation ($repository: RepositorySelector!) {
    addDynamicPartition(repositorySelector: $repository, partitionsDefName: "cell", partitionKey: "x") { __typename }
}"""
LAUNCH = "mutation ($run: ExecutionParams!) { launchRun(executionParams: $run) { __typename } }"
FINISHED = "{ runsOrError(filter: {statuses: [SUCCESS, FAILURE]}) { ... on Runs { results { status } } } }"


def seconds(work):
    started = time.perf_counter()
    work()
    return round(time.perf_counter() - started, 2)


def import_and_detect(store, path):
    import_results(store, Provenance("imported_results"), Request([path]))
    with store.connect() as connection:
        detect_changes(History.load(connection))


def in_ui(data, start):
    """From `start` until its run has succeeded, in a UI that is up and idle."""
    os.environ["PERF_ASSETS_DATA"] = str(data)
    with running_ui(data.with_suffix(".log")) as (url, _):
        time.sleep(10)
        started = time.perf_counter()
        start(url)
        runs = wait_for(lambda: time.sleep(0.4) or graphql(url, FINISHED)["runsOrError"]["results"], "the run", 300)
        assert runs[-1]["status"] == "SUCCESS"
        return round(time.perf_counter() - started, 2)


def launch(job, asset, path, url):
    config, tags = {"paths": [str(path)]}, []
    if job == "trace":
        config["whole_paths"], tags = True, [{"key": "dagster/partition", "value": "x"}]
        graphql(url, ADD_CELL, repository=REPOSITORY)
    run = {
        "selector": REPOSITORY | {"jobName": job},
        "runConfigData": {"ops": {asset: {"config": config}}},
        "executionMetadata": {"tags": tags},
    }
    graphql(url, LAUNCH, run=run)


def measure(folder, path, command, job, asset, inbox, call, query):
    return [
        seconds(partial(call, open_store(folder / "python"), path)),
        round(timed(*PERF_ASSETS, command, path, data=folder / "command").seconds, 2),
        in_ui(folder / "ui", partial(launch, job, asset, path)),
        in_ui(folder / "sensor", lambda url: (folder / "sensor" / inbox / path.name).symlink_to(path)),
        round(timed(*PERF_ASSETS, "sql", query, data=folder / "command").seconds, 2),
        round(timed(*PERF_ASSETS, "report", data=folder / "command").seconds, 2),
    ]


def main():
    rows = []
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as traces, tempfile.TemporaryDirectory() as results:
            cell = Path(traces, "synthetic")
            size = write_cell(cell, 130 * scale, seed=7, machines_per_shard=65)
            query = "SELECT event, tier, count(*) FROM instance_events GROUP BY ALL"
            times = measure(Path(traces), cell, "trace", "trace", "trace_files", "traces", trace, query)
            rows.append([f"figure 8, {size:,} rows", *times])

            table = write_csv(Path(results, "suite.csv"), history(100 * scale, 300), long=True)
            query = "SELECT name, median(value) FROM benchmark_metrics GROUP BY ALL"
            where = ("import", "import_results", "imported_results", "results")
            rows.append(
                [f"import, {100 * scale:,} series", *measure(Path(results), table, *where, import_and_detect, query)]
            )
    print_rows(["seconds", "Python", "command", "UI run", "sensor", "sql", "report"], sorted(rows))


if __name__ == "__main__":
    main()

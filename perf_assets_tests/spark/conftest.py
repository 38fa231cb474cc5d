import subprocess

import pytest

from perf_assets.catalog import open_store
from perf_assets.store import Provenance
from perf_assets.traces.cells import read_cell
from perf_assets.traces.engine import LocalEngine
from perf_assets.traces.figures import update_figure
from perf_assets.traces.sources import Sources
from perf_assets.traces.synthetic import write_cell
from perf_assets.traces.tables import FIGURE8, FIGURE8_MACHINE_UTILIZATION
from perf_assets_tests.spark.standalone import QUICK_START, Stage
from perf_assets_tests.support import COMMAND, program

SETTINGS = ("PERF_ASSETS_ENGINE", "PERF_ASSETS_SPARK_MASTER", "PERF_ASSETS_SPARK_CONF", "PYSPARK_PYTHON")


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in SETTINGS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SPARK_SUBMIT_OPTS", QUICK_START)


@pytest.fixture(scope="session")
def java():
    return program("java")


@pytest.fixture(scope="session")
def cell(tmp_path_factory):
    """Large enough to be counted in several groups."""
    folder = tmp_path_factory.mktemp("shards") / "cell"
    write_cell(folder, 160, machines_per_shard=40, file_format="parquet")
    return folder


@pytest.fixture(scope="session")
def on_local_engine(cell, tmp_path_factory):
    store = open_store(tmp_path_factory.mktemp("local"))
    read_cell(store, Provenance("trace_files", "cell"), Sources(store.root, [cell]), LocalEngine())
    for table in (FIGURE8, FIGURE8_MACHINE_UTILIZATION):
        update_figure(store, table, Provenance(table.name, "cell"), LocalEngine())
    return store


@pytest.fixture
def stage(tmp_path):
    (tmp_path / "stage").mkdir()
    return Stage(tmp_path / "stage")


@pytest.fixture
def start_trace(cell):
    runs = []

    def start(*options):
        command = [*COMMAND, "trace", cell, *options]
        runs.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return runs[-1]

    yield start
    for run in runs:
        run.kill()
        run.communicate()

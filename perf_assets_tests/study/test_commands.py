"""The manual's walk-through, and the study in Dagster and on Spark."""

import re
import subprocess
import sys

import dagster as dg
import pytest

from perf_assets.definitions import build_definitions
from perf_assets.defs.instance import open_instance
from perf_assets.defs.store import StoreResource
from perf_assets.notebook import Study
from perf_assets.study.analyses import ANALYSES
from perf_assets.traces.synthetic import write_cell as write_synthetic_cell
from perf_assets_tests.platform.test_manual import commands, examples
from perf_assets_tests.spark.standalone import QUICK_START
from perf_assets_tests.study.cells import random_cell, save_query, studied, write_cell
from perf_assets_tests.support import ROOT, program
from perf_assets_tests.traces.cells import machine, write, write_tables

pytestmark = pytest.mark.slow
PAGE = ROOT / "docs" / "study.md"


def test_the_walk_through_runs(cli, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_synthetic_cell(store.layout.traces / "synthetic", machines=2)
    save_query(store, "evictions.sql", examples(PAGE, "sql")[0])
    save_query(store, "evictions.vl.json", examples(PAGE, "json")[0])
    for arguments in commands(PAGE):
        cli(*arguments)

    assert re.search(rb"/MediaBox \[0 0 (239|240)", (tmp_path / "outcomes.pdf").read_bytes())
    assert "Synthetic data" in (tmp_path / "outcomes.caption.txt").read_text()
    assert (tmp_path / "production.png").read_bytes().startswith(b"\x89PNG")
    assert "Evictions in synthetic" in (tmp_path / "evictions.svg").read_text()
    assert {page.parent.name for page in store.layout.charts.glob("*/synthetic.html")} == {
        *ANALYSES,
        "figure8",
        "evictions",
    }
    runs = store.query("SELECT DISTINCT asset FROM lineage WHERE dagster_run_id IS NOT NULL")
    assert {row["asset"] for row in runs} >= {*ANALYSES, "evictions"}

    defined = {}
    exec(examples(PAGE, "python")[0], defined)
    assert (defined["attempts"].outcome == "EVICT").sum() >= defined["study"].table("evictions").evictions.sum() > 0
    assert defined["chart"].to_dict()["title"]["text"] == ["Slowdown of tasks that finish in synthetic"]

    save_query(store, "bad.sql", "SELECT nope FROM figure8")
    save_query(store, "later.sql", "FROM job_outcomes")
    before = store.publications()
    done = cli("study", "synthetic", "--job-size-edges", "3", status=2)
    assert 'analyses/bad.sql: Binder Error: Referenced column "nope"' in done.stderr
    assert sorted(name.split("-")[0] for name in store.publications() - before) == ["job_outcomes", "later"]
    assert store.query("SELECT DISTINCT lower_edge FROM later WHERE measure = 'tasks'") == [{"lower_edge": 3}]
    assert "--job-size-edges" in cli("study", "--job-size-edges", "3,2", status=2).stderr
    cli("forget", "analysis", "later", "--yes")
    assert store.publication("later", "synthetic") is None


def test_the_notebook_loads_no_dagster():
    subprocess.run(
        [sys.executable, "-c", "import sys, perf_assets.notebook; sys.exit('dagster' in sys.modules)"], check=True
    )


def test_the_sensor_follows_shards_and_queries_and_a_bad_query_fails_alone(store, tmp_path):
    save_query(store, "bad.sql", "SELECT nope FROM figure8")
    save_query(store, "total.sql", "SELECT sum(machines)::INT AS n FROM machine_shapes")
    save_query(store, "runs.sql", "SELECT count(*) AS n FROM benchmark_runs")
    definitions = build_definitions()
    assert {key.path[0] for key in definitions.resolve_assets_def("total").dependency_keys} == {"machine_shapes"}
    assert dg.AssetKey("total") in definitions.resolve_assets_def("report").dependency_keys

    def follow(instance):
        """Runs what the sensor asks for until it rests. Returns whether each asset's run succeeded."""
        succeeded = {}
        while True:
            with dg.build_sensor_context(instance=instance, resources={"store": StoreResource()}) as context:
                requests = definitions.resolve_sensor_def("study_inputs")(context).run_requests
            if not requests:
                return succeeded
            for request in requests:
                result = definitions.resolve_job_def(request.job_name).execute_in_process(
                    request.run_config,
                    instance=instance,
                    partition_key=request.partition_key,
                    asset_selection=request.asset_selection,
                    tags=request.tags,
                    raise_on_error=False,
                )
                names = [key.path[0] for key in request.asset_selection]
                assert not succeeded.keys() & names
                succeeded |= dict.fromkeys(names, result.success)

    study, folder = Study(store.root), write_tables(tmp_path / "a")
    study.read(folder)
    with open_instance(store) as instance:
        instance.add_dynamic_partitions("cell", ["a"])
        assert follow(instance) == dict.fromkeys([*ANALYSES, "total", "runs"], True) | {"bad": False}
        shown = instance.get_latest_materialization_event(dg.AssetKey("machine_shapes")).asset_materialization.metadata
        assert "data:image/png" in shown["chart"].value

        study.read(write(folder / "machine_events-000000000001.json.gz", [machine(machine=2)]).parent)
        assert follow(instance) == {"hourly_load": True, "machine_shapes": True, "total": True, "bad": False}
    assert store.query("SELECT n FROM total") == [{"n": 2}]

    study.update("a", "job_outcomes", job_size_edges=[3])
    launchpad = definitions.resolve_job_def("study").partitioned_config.get_run_config_for_partition_key("a")
    assert launchpad["ops"]["analyses"]["config"]["job_size_edges"] == [3]


def test_spark_gives_the_same_rows(cli, store, tmp_path, monkeypatch):
    program("java")
    monkeypatch.setenv("SPARK_SUBMIT_OPTS", QUICK_START)
    folder = write_cell(tmp_path / "x", random_cell(7), shards=2)
    local = studied(tmp_path / "local", folder)
    Study(store.root).read(folder, cell="x")
    cli("study", "x", "--engine", "spark")
    for name in ANALYSES:
        query = f"SELECT * EXCLUDE publication_id FROM {name}"
        assert store.query(query) == local.store.query(query) != [], name

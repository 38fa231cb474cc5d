"""The sensor on `data/traces/`, tick by tick."""

import os
import sys

import dagster as dg
import pytest

from perf_assets import inbox
from perf_assets.definitions import defs
from perf_assets.defs.instance import open_instance
from perf_assets.defs.sqlite_caches import sqlite_caches
from perf_assets.defs.store import StoreResource
from perf_assets.defs.traces.sensor import trace_shards
from perf_assets.traces import charts
from perf_assets.traces.files import working_on
from perf_assets_tests.traces.cells import SCHEDULE, event, write, write_tables

pytestmark = pytest.mark.slow


@pytest.fixture
def instance(store, monkeypatch):
    monkeypatch.setattr(inbox, "SETTLE_S", 0)
    # Drawing is slow, and test_commands.py looks at the real charts.
    monkeypatch.setattr(
        "perf_assets.charts.to_svg", lambda _: '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    )
    with sqlite_caches(), open_instance(store) as opened:
        yield opened


def tick(instance):
    with dg.build_sensor_context(instance=instance, resources={"store": StoreResource()}) as context:
        return trace_shards(context)


def follow(instance):
    """Runs what the sensor asks for, and sees that it then rests. Returns the cells."""
    requests = tick(instance).run_requests
    for request in requests:
        instance.add_dynamic_partitions("cell", [request.partition_key])
        job = defs.resolve_job_def("trace")
        job.execute_in_process(request.run_config, instance, request.partition_key, tags=request.tags)
    assert not tick(instance).run_requests
    return [request.partition_key for request in requests]


def observations(store):
    return {row["cell"]: row["observations"] for row in store.query("FROM figure8_coverage")}


def test_figures_follow_new_broken_mended_and_missing_shards(store, instance):
    assert follow(instance) == []
    first = write_tables(store.root / "traces" / "a")
    write_tables(store.root / "traces" / "clusterdata_2019_b")
    assert follow(instance) == ["a", "b"]

    shard = write(first / "instance_events-000000000001.json", '{"time":')
    assert (follow(instance), observations(store)) == (["a"], {"a": 1, "b": 1})
    write(shard, [event(1, SCHEDULE, task=1)])
    assert (follow(instance), observations(store)) == (["a"], {"a": 2, "b": 1})
    for file in first.iterdir():
        file.unlink()
    assert (follow(instance), observations(store)) == (["a"], {"a": 2, "b": 1})
    check = instance.get_latest_asset_check_evaluation_record(
        dg.AssetCheckKey(dg.AssetKey("trace_files"), "all_present")
    )
    assert check.evaluation.metadata["missing"].value == 4


def test_a_forgotten_cell_stays_away_until_its_files_change(store, instance):
    folder = write_tables(store.root / "traces" / "a")
    assert follow(instance) == ["a"]
    defs.resolve_job_def("forget_cell").execute_in_process(
        {"ops": {"cell_to_forget": {"config": {"cell": "a"}}}}, instance
    )
    assert (follow(instance), observations(store), instance.get_dynamic_partitions("cell")) == ([], {}, [])
    write(folder / "instance_events-000000000001.json.gz", [event(1, SCHEDULE, task=1)])
    assert [request.partition_key for request in tick(instance).run_requests] == ["a"]


def test_the_example_is_a_partition_only_while_there_is_no_cell(store, instance):
    [added] = tick(instance).dynamic_partitions_requests
    instance.add_dynamic_partitions("cell", added.partition_keys)
    write_tables(store.root / "traces" / "a")
    assert [(type(change), change.partition_keys) for change in tick(instance).dynamic_partitions_requests] == [
        (dg.AddDynamicPartitionsRequest, ["a"]),
        (dg.DeleteDynamicPartitionsRequest, ["synthetic"]),
    ]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS allows only UTF-8 names")
def test_what_cannot_be_opened_fails_alone_and_is_not_tried_again(store, instance):
    folder = write_tables(store.root / "traces" / "a")
    write(folder / os.fsdecode(b"caf\xe9.json"), "{}")
    (folder / "loop").symlink_to("loop")
    assert (follow(instance), observations(store)) == (["a"], {"a": 1})
    failed = store.query("SELECT path, error FROM trace_files WHERE status = 'failed' ORDER BY path")
    assert [row["path"] for row in failed] == ["traces/a/caf\\xe9.json", "traces/a/loop"]
    assert "not UTF-8" in failed[0]["error"]


def test_a_run_that_dies_between_the_counts_and_the_chart_is_made_up_for(store, instance, monkeypatch):
    write_tables(store.root / "traces" / "a")
    with monkeypatch.context() as patched:
        patched.setattr(charts, "save", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            follow(instance)
    assert follow(instance) == ["a"]
    assert (store.root / "charts" / "figure8" / "a.svg").exists()


def test_hundreds_of_shards_make_one_run(store, instance):
    for number in range(200):
        write(store.root / f"traces/a/instance_events-{number:012d}.json.gz", [event(1, SCHEDULE, task=number)])
    assert (follow(instance), observations(store)) == (["a"], {"a": 200})


def test_a_command_that_works_on_the_cell_is_left_alone(store, instance):
    write_tables(store.root / "traces" / "a")
    with working_on(store, "a"):
        assert tick(instance).skip_reason.skip_message == "a: a run is under way."
    assert tick(instance).run_requests


def test_the_chart_of_all_cells_follows_a_figure_that_is_counted_alone(store, instance):
    write_tables(store.root / "traces" / "a")
    follow(instance)
    before = dg.evaluate_automation_conditions(defs, instance, dg.AssetSelection.assets("figure8_all_cells"))
    config = {"ops": {"figure8": {"config": {"request_edges": [0.5]}}}}
    defs.resolve_job_def("trace").execute_in_process(config, instance, "a", asset_selection=[dg.AssetKey("figure8")])
    after = dg.evaluate_automation_conditions(
        defs, instance, dg.AssetSelection.assets("figure8_all_cells"), cursor=before.cursor
    )
    assert (before.total_requested, after.total_requested) == (0, 1)


def test_it_waits_for_a_copy_and_overlooks_unfinished_downloads(store, instance, monkeypatch):
    write(store.root / "traces/b/instance_events-000000000000.json.gz.part", "half")
    write_tables(store.root / "traces" / "a")
    monkeypatch.setattr(inbox, "SETTLE_S", 600)
    assert tick(instance).skip_reason.skip_message == "a: files are still being copied."


def test_a_failed_run_is_tried_three_times_and_a_running_one_is_left_alone(store, instance):
    write_tables(store.root / "traces" / "a")
    run_keys = set()
    for _ in range(3):
        [request] = tick(instance).run_requests
        run_keys.add(request.run_key)
        run = instance.add_run(dg.DagsterRun("trace", tags={**request.tags, "dagster/partition": "a"}))
        assert "under way" in tick(instance).skip_reason.skip_message
        instance.report_run_failed(run)
    assert len(run_keys) == 3
    assert "3 runs failed" in tick(instance).skip_reason.skip_message

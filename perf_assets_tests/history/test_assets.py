import dagster as dg
import pytest

from perf_assets import inbox
from perf_assets.definitions import defs
from perf_assets.defs.benchmarks.tables import TABLE_ASSETS
from perf_assets.defs.history.automation import nightly, outdated_changes
from perf_assets.defs.imports.sensor import dropped_results
from perf_assets.defs.store import StoreResource
from perf_assets_tests.history.builders import add_runs, noisy, ray_file, rows, write


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance


@pytest.fixture
def tick(instance):
    """Evaluates a sensor as the daemon would, and runs what it asks for."""
    cursors = {}

    def tick(sensor):
        resources = {"store": StoreResource()}
        with dg.build_sensor_context(instance, cursors.get(sensor.name), resources=resources) as context:
            request = sensor(context)
        cursors[sensor.name] = context.cursor
        if isinstance(request, dg.SkipReason):
            return request.skip_message
        return defs.resolve_job_def(sensor.job_name).execute_in_process(request.run_config, instance)

    return tick


def checks(result):
    return {check.check_name: (check.passed, check.severity.value) for check in result.get_asset_check_evaluations()}


def test_dropped_files_are_imported_once_they_settle(tick, store, data, monkeypatch):
    write(data / "results/ray/2.9/serve.json", ray_file(p50=1))
    write(data / "results/broken.json", "{")
    monkeypatch.setattr(inbox, "SETTLE_S", 3600)
    assert tick(dropped_results) == "Waiting for 2 files to settle."
    monkeypatch.setattr(inbox, "SETTLE_S", 0)
    assert checks(tick(dropped_results)) == {"files_readable": (False, "ERROR"), "no_regression": (False, "WARN")}
    assert tick(dropped_results).startswith("Nothing new")
    (data / "results/broken.json").unlink()
    write(data / "results/ray/2.10/serve.json", ray_file(p50=2))
    assert checks(tick(dropped_results))["files_readable"][0]
    assert rows(store, "SELECT suite, revision, source FROM benchmark_runs ORDER BY revision DESC") == [
        ("serve", "2.9", "results/ray/2.9/serve.json"),
        ("serve", "2.10", "results/ray/2.10/serve.json"),
    ]
    assert tick(outdated_changes) == "metric_changes is current."


def test_changes_and_the_gate_follow_whatever_adds_runs(tick, store):
    assert tick(outdated_changes) == "metric_changes is current."
    add_runs(store, {"latency": noisy((100, 20))})
    assert checks(tick(outdated_changes))["no_regression"][0]
    add_runs(store, {"latency": noisy((130, 4))}, first=20)
    assert checks(tick(outdated_changes)) == {"no_regression": (False, "ERROR")}
    assert rows(store, "SELECT revision, verdict FROM metric_changes") == [("r20", "regression")]
    assert tick(outdated_changes) == "metric_changes is current."


def test_a_skipped_suite_does_not_skip_the_tables(store):
    @dg.asset
    def serve() -> None:
        add_runs(store, {"a": [1], "b": [2]})

    @dg.asset(output_required=False)
    def kfp_api():
        yield from ()

    result = dg.materialize_to_memory([serve, kfp_api, *TABLE_ASSETS], resources={"store": StoreResource()})
    shown = (event.materialization for event in result.get_asset_materialization_events())
    assert {each.asset_key.path[0]: each.metadata["dagster/row_count"].value for each in shown if each.metadata} == {
        "benchmark_runs": 1,
        "benchmark_metrics": 2,
        "benchmark_samples": 0,
    }


def test_the_nightly_schedule_is_off_and_runs_the_quick_suites_before_the_gate():
    assert nightly.default_status == dg.DefaultScheduleStatus.STOPPED
    selected = {key.path[0] for key in defs.resolve_job_def(nightly.job_name).asset_layer.executable_asset_keys}
    assert selected >= {"serve", "placement_groups", "pipelines", "pipeline_runs", "metric_changes"}

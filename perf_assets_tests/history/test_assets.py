import asyncio

import dagster as dg
import pytest
from dagster._core.loader import LoadingContextForTest

from perf_assets.definitions import defs
from perf_assets.defs.history import nightly
from perf_assets.defs.history.changes import GATE
from perf_assets.errors import BadInputError
from perf_assets_tests.history.builders import add_runs, noisy
from perf_assets_tests.imports.support import rows


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance


def checks(result):
    return {check.check_name: (check.passed, check.severity.value) for check in result.get_asset_check_evaluations()}


def launch(instance, job, asset=None, **config):
    return defs.resolve_job_def(job).execute_in_process({"ops": {asset: {"config": config}} if asset else {}}, instance)


@pytest.mark.slow
def test_an_acceptance_from_the_launchpad_leaves_an_event_that_the_gate_follows(instance, store):
    def requested(cursor):
        result = dg.evaluate_automation_conditions(
            defs, instance, dg.AssetSelection.assets("metric_changes"), cursor=cursor
        )
        return result.total_requested, result.cursor

    add_runs(store, {"latency": noisy((100, 20), (130, 1))})
    assert checks(launch(instance, "detect_changes")) == {"no_regression": (False, "ERROR")}
    assert rows(store, "SELECT revision, status FROM metric_changes") == [("r20", "standing")]
    _, cursor = requested(None)
    launch(instance, "accept", "accepted_shifts", revision="r20", reason="Intended.")
    count, cursor = requested(cursor)
    assert count == 1
    assert checks(launch(instance, "detect_changes"))["no_regression"][0]
    assert requested(cursor)[0] == 0


@pytest.mark.slow
def test_a_decision_without_its_fields_changes_nothing_and_with_half_of_them_is_refused(instance, store):
    add_runs(store, {"latency": [1]})
    launch(instance, "set_direction", "metric_directions", metric="latency", better="higher")
    assert launch(instance, "set_direction").success
    assert rows(store, "SELECT name, better FROM metric_directions") == [("latency", "higher")]
    with pytest.raises(BadInputError, match="Give both fields"):
        launch(instance, "set_direction", "metric_directions", metric="latency")


@pytest.mark.slow
def test_the_gate_is_shown_although_a_later_run_of_it_finished_first(instance, store, monkeypatch):
    add_runs(store, {"latency": noisy((100, 20), (130, 1))})
    create_run = instance.create_run_for_job

    def overtaken(*arguments, **options):
        run = create_run(*arguments, **options)
        monkeypatch.setattr(instance, "create_run_for_job", create_run)
        launch(instance, "detect_changes")
        return run

    monkeypatch.setattr(instance, "create_run_for_job", overtaken)
    launch(instance, "detect_changes")
    shown = instance.get_latest_asset_check_evaluation_record(GATE.key)
    assert shown.status.value == "FAILED"
    assert asyncio.run(shown.targets_latest_materialization(LoadingContextForTest(instance)))


def test_the_nightly_schedule_is_off_and_runs_the_quick_suites():
    assert nightly.default_status == dg.DefaultScheduleStatus.STOPPED
    selected = {key.path[0] for key in defs.resolve_job_def(nightly.job_name).asset_layer.executable_asset_keys}
    assert selected == {"serve", "placement_groups", "pipelines"}

"""What derives from a suite's declaration."""

import json
import re
import shlex
import signal
from pathlib import Path

import dagster as dg
import pytest

from perf_assets.benchmarks.summaries import metrics_of
from perf_assets.defs.benchmarks.assets import suite_asset
from perf_assets.defs.benchmarks.config import resource_definition
from perf_assets.defs.benchmarks.tables import table_specs
from perf_assets.defs.orphans import KILLED, fail_killed_benchmarks
from perf_assets.defs.store import StoreResource
from perf_assets.errors import BadInputError
from perf_assets.suites import all_suites
from perf_assets_tests.benchmarks.suites.scripted import Server, suite
from perf_assets_tests.support import ROOT

SUITES = Path(__file__).with_name("suites")


def materialize(*others, **config):
    resources = {"store": StoreResource(), "server": resource_definition(Server)}
    job = dg.Definitions([suite_asset(suite), *others], resources=resources).resolve_implicit_global_asset_job_def()
    selection = [dg.AssetKey("scripted"), *(other.key for other in others)]
    return job.execute_in_process(
        {"ops": {"scripted": {"config": config}}}, asset_selection=selection, raise_on_error=False
    )


def test_a_value_comes_from_the_option_else_the_variable_else_the_profile(monkeypatch):
    monkeypatch.setenv("SCRIPTED_ENDPOINT", '"there"\r')
    monkeypatch.setenv("SCRIPTED_RETRIES", "3")
    options = suite.parse("--profile full --retries 0")
    assert (options.cases, options.server.endpoint, options.server.retries) == (30, "there", 0)
    assert suite.parse("--profile full --cases 2").cases == 2


def test_every_kind_of_option_is_read_from_a_command_line():
    options = suite.parse("fail -l 8,2 --level 8 --param 'a=b=c d' --no-warm --limit 2 --ca-file ca.pem")
    assert (options.ending, options.levels, options.parameters) == ("fail", (8, 2), {"a": "b=c d"})
    assert (options.warm, options.limit, options.server.ca_file) == (False, 2.0, str(Path.cwd() / "ca.pem"))
    assert options.given == {"ending", "levels", "parameters", "warm", "limit"}


def test_only_what_shapes_the_numbers_starts_a_series():
    expected = {"cases": 1, "levels": (1, 4), "parameters": {}, "warm": True}
    assert suite.parse("fail --revision a --branch b --environment c --endpoint d").series_parameters == expected


def test_labels_that_differ_in_unicode_form_or_spaces_are_one():
    assert suite.options.of({"branch": " cafe\N{COMBINING ACUTE ACCENT} "}).branch == "caf\xe9"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("--cases 0", "--cases (cases in the Launchpad) is 0. Give a number above 0"),
        ("--limit nan", "--limit (limit in the Launchpad) is nan"),
        ("-l 1,x", "--level (levels in the Launchpad) is 'x'. Give a whole number"),
        ("-l 101", "up to 100"),
        ("--param a", "'a' is not NAME=VALUE"),
        ("--revision ''", "is empty. Is a variable unset?"),
        ("--ca-file ''", "is empty"),
        ("explode", "Choose from succeed, fail"),
        ("--case 1", "No such option"),
        ("--param 'a", "cannot be split"),
    ],
)
def test_a_bad_option_is_refused_by_name(text, message):
    with pytest.raises(BadInputError, match=re.escape(message)):
        suite.parse(text)


def test_a_suite_runs_many_times_in_one_process_and_stores_nothing(store):
    runs = [suite.run(suite.parse(f"--cases {cases}"), store) for cases in (1, 2)]
    assert [(run.status, len(metrics_of(run))) for run in runs] == [("succeeded", 4), ("succeeded", 8)]
    assert store.publications() == set()


def test_a_suite_is_a_writer_of_the_shared_tables_and_of_its_own():
    writers = {spec.key.path[0]: {dep.asset_key.path[0] for dep in spec.deps} for spec in table_specs([suite])}
    assert writers["benchmark_metrics"] == {"scripted", "imported_results"}
    assert writers["scripted_notes"] == {"scripted"}


def test_the_launchpad_takes_numbers_as_parameters_and_text_from_a_variable(store, monkeypatch):
    monkeypatch.setenv("COMMIT", "abc")
    monkeypatch.setenv("GITHUB_HEAD_REF", "fix")
    assert materialize(parameters={"epochs": 3, "fast": True}, revision={"env": "COMMIT"}, environment="ci").success
    assert store.query("SELECT note FROM scripted_notes ORDER BY ALL") == [{"note": "epochs=3"}, {"note": "fast=true"}]
    [run] = store.query("SELECT revision, branch, environment_id FROM benchmark_runs")
    assert run == {"revision": "abc", "branch": "fix", "environment_id": "ci"}


def test_a_failed_check_fails_the_run_and_the_tables_are_still_reported(store):
    result = materialize(ending="leak")
    checks = {check.check_name: check.passed for check in result.get_asset_check_evaluations()}
    reported = {event.asset_key.path[0] for event in result.get_asset_materialization_events()}
    assert (result.success, checks) == (False, {"run_succeeded": False, "no_leak": False})
    assert reported == {"scripted", "benchmark_runs", "benchmark_metrics", "benchmark_samples", "scripted_notes"}
    assert store.query("SELECT error FROM benchmark_runs") == [{"error": "The check no_leak found: a socket."}]


def test_an_unconfigured_suite_fails_alone_and_is_skipped_among_others(store):
    @dg.asset
    def other():
        pass

    assert not materialize(ending="unconfigured").success
    together = materialize(other, ending="unconfigured")
    assert together.success
    assert [event.asset_key for event in together.get_asset_materialization_events()] == [other.key]
    assert store.query("FROM benchmark_runs") == []


@pytest.mark.parametrize("name", all_suites())
def test_every_suite_has_a_branch_and_an_environment(name):
    assert {"branch", "environment"} < all_suites()[name].options.declared().keys()


@pytest.mark.slow
def test_a_killed_run_is_failed_by_the_next_and_keeps_its_rows(cli, store, monkeypatch):
    monkeypatch.setenv("PERF_ASSETS_SUITES", str(SUITES))
    cli("bench", "scripted", "die", "--param", "a=1", status=-signal.SIGKILL)
    fail_killed_benchmarks(store, ["another-dagster-run"])
    assert store.query("SELECT status FROM benchmark_runs") == [{"status": "running"}]
    cli("bench", "scripted")
    assert store.query("SELECT status, error FROM benchmark_runs ORDER BY started_at") == [
        {"status": "failed", "error": KILLED},
        {"status": "succeeded", "error": None},
    ]
    assert len(store.query("FROM benchmark_metrics")) == 8
    assert store.query("SELECT note FROM scripted_notes") == [{"note": "a=1"}]


@pytest.mark.slow
def test_the_manuals_suite_runs_from_its_one_file(cli, store, tmp_path, monkeypatch):
    section = (ROOT / "docs/benchmarks.md").read_text().partition("## Adding a suite")[2]
    source, commands = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
    export, bench = map(shlex.split, commands.splitlines())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(*export[1].split("="))
    (tmp_path / "my_suites").mkdir()
    (tmp_path / "my_suites/sorting.py").write_text(source)

    printed = json.loads(cli(*bench[1:], "--format", "json").stdout)

    assert (printed[0]["name"], printed[0]["sample_size"]) == ("sort_500_p50_latency", 20)
    assert store.query("SELECT DISTINCT asset, settings FROM lineage WHERE table_name = 'benchmark_runs'") == [
        {"asset": "sorting", "settings": '{"sizes": [500]}'}
    ]
    assert len(list(store.layout.charts.glob("sorting/*/samples.svg"))) == 1
    assert "quick: 20; full: 500" in " ".join(cli("bench", "sorting", "--help").stdout.split())

    (tmp_path / "my_suites/sorting.py").write_text(source.replace('Suite("sorting"', 'Suite("My sort"'))
    assert "sorting.py, line 24: ValueError: A suite's name" in cli("bench", "sorting", status=2).stderr

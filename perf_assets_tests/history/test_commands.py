import json
import random
import signal
import subprocess
import time

import numpy as np
import pytest

from perf_assets.history.detector import find_shifts
from perf_assets_tests.history.builders import add_runs, history_of, noisy
from perf_assets_tests.imports.support import rows, write
from perf_assets_tests.support import COMMAND, wait_for

pytestmark = pytest.mark.slow


def test_from_an_import_to_an_accepted_regression(cli, tmp_path):
    table = zip(noisy((100, 29), (130, 1)), noisy((50, 15), (25, 15)), strict=True)
    text = "commit,latency,size\n" + "".join(f"1.{run},{a},{b}\n" for run, (a, b) in enumerate(table))
    assert "60 values in 2 series" in cli("import", write(tmp_path / "api.csv", text)).stderr
    assert cli("changes").stdout.splitlines()[2].split()[:4] == ["1.15", "change", "api", "size"]
    assert "(or `higher`): size" in cli("check", status=2).stdout

    cli("direction", "*", "lower", "--suite", "api")
    assert [row["verdict"] for row in json.loads(cli("changes", "--format", "json").stdout)] == [
        "regression",
        "improvement",
    ]
    summary = cli("check", status=1).stdout
    assert summary.startswith("## 1 regression in 2 metrics: 1.29 against 1.28\n")
    assert "| api | latency | +" in summary
    assert cli("compare", "1.28", "1.29").stdout.splitlines()[2].split()[:3] == ["regression", "api", "latency"]

    cli("accept", "1.29", "--reason", "TLS is on now.")
    assert cli("check").stdout.startswith("## No regression in 2 metrics: ")
    assert cli("accept", "1.29", "--undo").stdout.splitlines()[2].split() == ["1.29", "api", "latency"]
    worse, same = json.loads(cli("check", "1.29", "--base", "1.20", "--format", "json", status=1).stdout)
    assert (worse["suite"], worse["name"], worse["verdict"], same["verdict"]) == (
        "api",
        "latency",
        "regression",
        "within noise",
    )
    assert (worse["baseline"], worse["value"]) == (pytest.approx(100, rel=0.05), pytest.approx(130, rel=0.05))
    assert "### Unconfirmed" in cli("check", "--confirm").stdout


def test_check_and_changes_neither_write_nor_import_dagster(cli, store, monkeypatch):
    add_runs(store, {"latency": noisy((100, 20), (130, 1))})
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    before = store.publications()
    for done in (cli("check", status=1, fresh=True), cli("changes", fresh=True)):
        assert "r20" in done.stdout
        assert "duckdb" in done.stderr
        assert "dagster" not in done.stderr
    assert store.publications() == before


def test_check_with_no_runs_a_failed_run_or_an_unknown_suite(cli, store):
    assert "no runs yet" in cli("check", status=2).stdout
    add_runs(store, {"latency": [1]}, error="The cluster died.")
    assert "The cluster died." in cli("check", status=3).stdout
    assert "There is no suite 'serve'. The suites are: suite." in cli("check", "--suite", "serve", status=2).stderr


def test_a_folder_without_results_is_an_error(cli, tmp_path):
    write(tmp_path / "docs/README.md", "Hello")
    assert "There are no results in" in cli("import", tmp_path / "docs", status=2).stderr


def test_an_import_that_is_stopped_at_any_moment_can_be_repeated(cli, store, data, tmp_path):
    rng, file, lock = random.Random(5), tmp_path / "api.csv", data / "locks/import"
    for attempt, stop in enumerate([signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGKILL], start=1):
        # Each attempt corrects every row of the last, and adds more.
        write(file, "commit,a\n" + "".join(f"1.{run},{attempt}\n" for run in range(200 * attempt)))
        lock.unlink(missing_ok=True)
        with subprocess.Popen([*COMMAND, "import", "--replace", file], stderr=subprocess.PIPE, text=True) as process:
            wait_for(lock.exists, "the import to begin")
            time.sleep(rng.uniform(0, 0.8))
            process.send_signal(stop)
            assert "Traceback" not in process.communicate(timeout=120)[1]
        assert rows(store, "SELECT revision FROM benchmark_metrics GROUP BY ALL HAVING count(*) > 1") == []
    cli("import", "--replace", file)
    assert rows(store, "SELECT count(*), min(value) FROM benchmark_metrics") == [(800, 4)]


def test_rays_published_history(cli, store, shared):
    messages = cli("import", shared / "data/results/ray", status=2).stderr
    assert "3,406 values in 64 series" in messages
    assert "1.12.0/benchmarks/many_tasks.json: it is not valid JSON" in messages
    assert (messages.count(".json: "), "could not be imported. The rest went in." in messages) == (1, True)
    assert rows(store, "SELECT count(*), count(DISTINCT (suite, name)) FROM benchmark_metrics") == [(3406, 64)]

    changes = json.loads(cli("changes", "--format", "json").stdout)
    found = {(row["name"], row["revision"]): row for row in changes}
    assert found["pgs_per_second", "2.43.0"]["verdict"] == "regression"
    assert found["stage_3_creation_time", "2.4.0"]["verdict"] == "regression"
    assert found["pgs_per_second", "2.10.0"]["earliest_revision"] == "2.7.0"

    assert found["pgs_per_second", "2.43.0"]["status"] == "fixed"

    judged = json.loads(cli("check", "--format", "json", status=1).stdout)
    shown = {
        (row["suite"], row["name"], row["since"]): row["relative_change"]
        for row in judged
        if row["verdict"] == "regression"
    }
    standing = {
        (row["suite"], row["name"], row["revision"]): row["relative_change"]
        for row in changes
        if row["status"] == "standing"
    }
    assert shown.items() <= standing.items()
    taken = cli("accept", "2.55.0", "--reason", "Known.").stdout.splitlines()[2:]
    assert {(suite, name, since) for since, suite, name in map(str.split, taken)} == shown.keys()
    cli("check")
    assert cli("accept", "2.55.0", "--undo").stdout.splitlines()[2:] != []
    assert json.loads(cli("check", "--format", "json", status=1).stdout) == judged

    rng = np.random.default_rng(11)
    alarmed = [bool(find_shifts(rng.permutation(each.values))) for each in history_of(store).series for _ in range(20)]
    assert np.mean(alarmed) <= 0.01

"""Commands that are killed, interrupted or starved of disk at seeded moments, and writers that meet."""

import random
import shutil
import subprocess
import time

import dagster as dg
import duckdb
import pytest

from perf_assets.catalog import open_store
from perf_assets.defs.instance import open_instance
from perf_assets.traces.forgetting import has_results
from perf_assets.traces.synthetic import write_cell
from perf_assets_tests.breakage.breaking import CTRL_C, KILL, finish, running, send, starve, stopped
from perf_assets_tests.download.servers import proxying, running_minio
from perf_assets_tests.history.builders import add_runs, noisy
from perf_assets_tests.imports.support import rows
from perf_assets_tests.support import COMMAND, run_cli, wait_for

pytestmark = pytest.mark.slow

RESULTS = {
    "figure8": "SELECT * EXCLUDE publication_id FROM figure8 ORDER BY ALL",
    "trace_files": "SELECT path, status, row_count FROM trace_files ORDER BY ALL",
    "benchmark_metrics": "SELECT suite, revision, name, value FROM benchmark_metrics ORDER BY ALL",
    "metric_changes": "SELECT suite, name, revision FROM metric_changes ORDER BY ALL",
    "attempt_outcomes": "SELECT * EXCLUDE publication_id FROM attempt_outcomes ORDER BY ALL",
}


def history(path, level):
    path.write_text(
        "revision,metric,value\n" + "".join(f"{r},latency,{level * (1 + (r > 15)) + r % 3}\n" for r in range(30))
    )
    return path


def tables(connection):
    with connection:
        return {name: connection.execute(query).fetchall() for name, query in RESULTS.items()}


def in_file(store):
    return tables(duckdb.connect(store.database, read_only=True))


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """For each command: its arguments, how long it takes, and the tables that it leaves."""
    folder = tmp_path_factory.mktemp("inputs")
    write_cell(folder / "synthetic", 90, machines_per_shard=20)
    commands = {"trace": [folder / "synthetic"], "import": [history(folder / "nightly.csv", 100)], "report": []}
    outcomes = {}
    for name, arguments in commands.items():
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PERF_ASSETS_DATA", str(folder / name))
            started = time.monotonic()
            run_cli(name, *arguments)
        outcomes[name] = [name, *arguments], time.monotonic() - started, in_file(open_store(folder / name))
    assert outcomes["trace"][2]["figure8"]
    assert outcomes["import"][2]["metric_changes"]
    return outcomes


def assert_whole(store, expected):
    """Each table is as it was before the command, or as the command leaves it."""
    for found in (tables(store.connect()), *([in_file(store)] if store.database.exists() else [])):
        assert all(found[name] in ([], expected[name]) for name in RESULTS)


@pytest.mark.parametrize(
    ("name", "rooms_kb"),
    [("trace", [(7900, 8200)]), ("import", [(100, 900), (1000, 2500)]), ("report", [(10, 800)])],
)
def test_a_broken_run_leaves_whole_tables_and_the_next_finishes(cli, store, undisturbed, name, rooms_kb):
    arguments, seconds, expected = undisturbed[name]
    for room_kb in rooms_kb:
        starve(arguments, *room_kb)
        assert_whole(store, expected)
    for _ in stopped(arguments, 0.8 * seconds, [KILL, CTRL_C] * 3):
        assert_whole(store, expected)
    cli(*arguments)
    finish(store, ["report"])
    assert tables(store.connect()) == in_file(store) == expected


@pytest.mark.parametrize(
    ("command", "query", "expected"),
    [
        ("direction * higher", "SELECT revision, verdict FROM metric_changes", [("r15", "regression")]),
        ("accept r15 --reason TLS", "SELECT revision, reason FROM accepted_shifts", [("r15", "TLS")]),
        ("rename latency p50", "SELECT revision, name FROM metric_changes", [("r15", "p50")]),
    ],
)
def test_a_broken_command_on_history_counts_once_or_not_at_all(store, command, query, expected):
    add_runs(store, {"latency": noisy((130, 15), (100, 15))}, better="higher" if "accept" in command else "lower")
    starve(command.split(), 10, 1500)
    for _ in stopped(command.split(), 1.5, [KILL, CTRL_C] * 2):
        assert rows(store, query) in ([], expected)
    finish(store, command.split())
    assert rows(store, query) == expected


def test_a_broken_forget_removes_a_run_from_every_table_or_from_none(cli, store, tmp_path):
    cli("import", history(tmp_path / "nightly.csv", 100))
    arguments = ["forget", "run", "--revision", "7", "--yes"]
    counts = "SELECT (SELECT count(*) FROM benchmark_runs), count(*), count_if(revision = '7') FROM benchmark_metrics"
    starve(arguments, 4, 100)
    for _ in stopped(arguments, 1.5, [KILL, CTRL_C] * 2, statuses=[2]):
        assert rows(store, counts) in ([(30, 30, 1)], [(29, 29, 0)])
    finish(store, arguments if rows(store, counts) == [(30, 30, 1)] else ["report"])
    assert rows(store, counts) == [(29, 29, 0)]


def test_a_broken_study_chart_or_forget_of_a_cell_leaves_whole_results(cli, store, data, undisturbed):
    shutil.copytree(undisturbed["trace"][0][1].parents[0] / "trace", data, symlinks=True)
    study = ["study", "synthetic", "attempt_outcomes"]
    starve(study, 300, 2500)
    seen = [tables(store.connect())["attempt_outcomes"] for _ in stopped(study, 3, [KILL, CTRL_C] * 2)]
    cli(*study)
    expected = in_file(store)
    assert expected["attempt_outcomes"]
    assert all(each in ([], expected["attempt_outcomes"]) for each in seen)

    chart = ["chart", "attempt_outcomes", "--output", file := data / "chart.svg"]
    file.write_text("earlier")
    starve(chart, 4, 12)
    for _ in stopped(chart, 1.5):
        assert file.read_text() == "earlier" or file.read_text().endswith("</svg>")

    forget = ["forget", "cell", "synthetic", "--yes"]
    for _ in stopped(forget, 1.5, [KILL, CTRL_C] * 2, statuses=[2]):
        assert_whole(store, expected)
    finish(store, forget if has_results(store, "synthetic") else ["report"])
    assert not any(tables(store.connect()).values())
    assert [*data.glob("parsed/*"), *data.glob("charts/*/synthetic*")] == []


def test_a_broken_export_leaves_the_earlier_file_or_the_whole_new_one(cli, store, data):
    add_runs(store, {f"metric{number}": [1] for number in range(2000)})
    (file := data / "exported.json").write_text("earlier")
    arguments = ["export", "perf-metrics", "--output", file]
    whole = cli(*arguments[:2]).stdout
    starve(arguments, 4, 100)
    assert (file.read_text(), list(data.glob(".*"))) == ("earlier", [])
    for _ in stopped(arguments, 0.3, [KILL, CTRL_C] * 2):
        assert file.read_text() in ("earlier", whole)


def test_a_broken_download_shows_only_whole_shards(cli, data, monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    shards = {f"instance_usage-{number:012}.parquet.gz": random.Random(number).randbytes(2**22) for number in range(16)}

    def arrived(pattern):
        return {path.name: path.read_bytes() == shards.get(path.name) for path in data.glob(f"traces/a/{pattern}")}

    with running_minio(tmp_path) as minio, proxying(minio) as storage:
        storage.put("clusterdata_2019_a", shards)
        arguments = ["download", "a", "--table", "instance_usage", "--parallel", 2, "--endpoint", storage.url]
        for _ in stopped(arguments, 0.4, [KILL, CTRL_C] * 3):
            assert all(arrived("instance*").values())
        cli(*arguments)
    assert arrived("[!.]*") == dict.fromkeys(shards, True)


def test_the_next_demo_clears_away_a_killed_ones_half_made_cell(data):
    with running("demo") as demo:
        wait_for(lambda: any(data.glob("traces/*")), "the draft", 120)
        send(demo, KILL)
    with running("demo") as demo:
        wait_for((data / "traces" / "synthetic").exists, "the cell", 120)
        send(demo, CTRL_C)
    assert [path.name for path in (data / "traces").iterdir()] == ["synthetic"]


def test_four_writers_beside_a_reader_lose_nothing_and_count_nothing_twice(store, tmp_path, undisturbed):
    trace, _, traced = undisturbed["trace"]
    first, second = history(tmp_path / "a.csv", 100), history(tmp_path / "b.csv", 200)
    store.refresh()
    with duckdb.connect(store.database):
        commands = [trace, trace, ["import", first, second], ["import", first]]
        writers = [subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL) for arguments in commands]
        assert [writer.wait(300) for writer in writers] == [0] * 4
    found = in_file(store)
    assert found["figure8"] == traced["figure8"]
    assert (len(found["benchmark_metrics"]), len(found["metric_changes"])) == (60, 2)
    with open_instance(store) as instance:
        assert [run.status for run in instance.get_runs()] == [dg.DagsterRunStatus.SUCCESS] * 4

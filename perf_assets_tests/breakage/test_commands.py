"""Commands that are killed, interrupted or starved of disk at seeded moments, and writers that meet."""

import random
import shutil
import signal
import subprocess
import time

import dagster as dg
import duckdb
import pytest

from perf_assets.catalog import open_store
from perf_assets.defs.instance import open_instance
from perf_assets.traces.synthetic import write_cell
from perf_assets_tests.support import COMMAND, run_cli, unavailable

# Until the package is imported, Ctrl-C is the interpreter's to answer.
PYTHON_START_S = 0.5
RESULTS = {
    "figure8": "SELECT * EXCLUDE publication_id FROM figure8 ORDER BY ALL",
    "trace_files": "SELECT path, status, row_count FROM trace_files ORDER BY ALL",
    "benchmark_metrics": "SELECT suite, revision, name, value FROM benchmark_metrics ORDER BY ALL",
    "metric_changes": "SELECT suite, name, revision FROM metric_changes ORDER BY ALL",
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
        assert all(rows in ([], expected[name]) for name, rows in found.items())


def assert_next_run_finishes(store, arguments, expected):
    run_cli(*arguments)
    assert tables(store.connect()) == in_file(store) == expected
    with open_instance(store) as instance:
        assert all(run.is_finished for run in instance.get_runs())


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
@pytest.mark.parametrize("name", ["trace", "import", "report"])
def test_a_command_stopped_at_any_moment_leaves_whole_tables_and_the_next_finishes(store, undisturbed, name, stop):
    arguments, seconds, expected = undisturbed[name]
    rng = random.Random(f"{name} {stop.value}")
    for moment in sorted(rng.uniform(0, 0.7) for _ in range(4)):
        with subprocess.Popen(
            [*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            time.sleep(PYTHON_START_S + moment * seconds)
            process.send_signal(stop)
            messages = process.communicate(timeout=120)[1]
        assert "Traceback" not in messages, messages
        assert_whole(store, expected)
    assert_next_run_finishes(store, arguments, expected)


@pytest.mark.parametrize(
    ("name", "least_kb", "most_kb"), [("trace", 100, 1500), ("trace", 4000, 20_000), ("import", 1000, 4000)]
)
def test_a_full_disk_gives_a_message_and_loses_nothing(store, tmp_path, undisturbed, name, least_kb, most_kb):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        unavailable("this system does not allow a private mount to fill")
    arguments, _, expected = undisturbed[name]
    (small := tmp_path / "small").mkdir()
    script = """
        small=$2; mount -t tmpfs -o size="$1"k tmpfs "$small"; shift 2
        PERF_ASSETS_DATA=$small "$@"; status=$?
        cp -a "$small" "$PERF_ASSETS_DATA"; exit $status"""
    size = random.Random(least_kb).randint(least_kb, most_kb)
    done = subprocess.run(
        [*unshare, "sh", "-c", script, "sh", str(size), small, *COMMAND, *arguments],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == 3, done.stderr
    assert "space" in done.stderr or "disk" in done.stderr
    assert_whole(store, expected)
    assert_next_run_finishes(store, arguments, expected)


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

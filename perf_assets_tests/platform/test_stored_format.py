"""`format_1/` is a data folder as the first release wrote it, from made-up input. Never regenerate it."""

import shutil
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from perf_assets_tests.support import free_port
from perf_assets_tests.traces.cells import machine, write

FORMAT_1 = Path(__file__).parent / "format_1"


@pytest.fixture
def old_data(data):
    return shutil.copytree(FORMAT_1, data)


def test_every_stored_value_of_format_1_is_in_the_tables(old_data, store):
    store.refresh()
    files = list(FORMAT_1.glob("record/*/*.parquet"))
    assert len({file.stem for file in files}) == 15
    with duckdb.connect(store.database, read_only=True) as database:
        for file in files:
            stored = pq.read_table(file)
            columns = ", ".join(f'"{name}"' for name in stored.column_names)
            found = database.sql(f"SELECT {columns} FROM {file.stem} WHERE publication_id = '{file.parent.name}'")
            assert found.to_arrow_table().to_pylist() == stored.to_pylist()


def test_work_goes_on_in_a_folder_of_format_1(old_data, store, cli):
    assert "accepted: Made up" in cli("changes").stdout
    cli("import", old_data / "results")
    assert store.query("SELECT count(*) AS runs FROM benchmark_runs") == [{"runs": 22}]
    assert store.query("SELECT duration_s, outside_tasks_s FROM pipeline_runs") == [
        {"duration_s": 10, "outside_tasks_s": 3}
    ]

    # From the parsed rows alone.
    shutil.move(old_data / "traces", old_data / "elsewhere")
    write(old_data / "more" / "machine_events.json", [machine(time=1, cpu=0.125)])
    cli("trace", old_data / "more", "--cell", "synthetic")
    query = "SELECT bucket, outcome FROM figure8 WHERE measure = 'reservation' AND resource = 'cpu'"
    assert store.query(query) == [{"bucket": 5, "outcome": "FINISH"}]


@pytest.mark.parametrize(
    "arguments",
    ["trace", "import .", "sql SELECT(1)", "check", "report", "demo", "bench pipelines", "ui --port {port}"],
)
def test_a_newer_format_is_refused_and_left_untouched(old_data, cli, arguments):
    (old_data / "FORMAT").write_text("2\n")
    before = {path: path.stat().st_mtime_ns for path in (old_data, *old_data.rglob("*"))}
    assert "Upgrade perf-assets" in cli(*arguments.format(port=free_port()).split(), status=2, timeout=60).stderr
    assert {path: path.stat().st_mtime_ns for path in (old_data, *old_data.rglob("*"))} == before

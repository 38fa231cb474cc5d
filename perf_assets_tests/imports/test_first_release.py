"""Runs that the first release stored, and their files imported again."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from perf_assets.benchmarks.model import Metric, Run
from perf_assets.benchmarks.summaries import table_rows
from perf_assets.catalog import TABLES, open_store
from perf_assets.history.importers.forgetting import Selection, forget
from perf_assets.history.importers.tables import IMPORTED_RUNS
from perf_assets.store import Provenance
from perf_assets_tests.imports.support import STORED, import_into, rows, write

pytestmark = pytest.mark.slow

FORMAT_1 = Path(__file__).parents[1] / "platform/format_1"


@pytest.fixture
def old(data):
    return open_store(shutil.copytree(FORMAT_1, data))


@pytest.mark.parametrize("unattended", [False, True])
def test_its_files_count_once(old, monkeypatch, unattended):
    monkeypatch.setattr("perf_assets.inbox.SETTLE_S", 0)
    before = rows(old, STORED)
    imported = import_into(old, old.layout.results, unattended=unattended, ci_branch="fix")
    assert (imported.added, imported.problems) == ([], [])
    after = rows(old, STORED)
    assert {row[:3] for row in before} <= {row[:3] for row in after}
    assert len(after) - len({row[:3] for row in after}) == len(before) - len({row[:3] for row in before})
    assert rows(old, "SELECT DISTINCT branch FROM benchmark_runs") == [(None,)]


def test_forgetting_one_of_its_suites_leaves_the_others_recorded_when_they_were(old):
    written = rows(old, "SELECT DISTINCT published_at FROM lineage WHERE table_name = 'imported_runs'")
    others = [row for row in rows(old, STORED) if row[0] != "synthetic"]
    forget(old, Provenance("forgotten_runs"), Selection(suite="synthetic"), TABLES)
    assert rows(old, STORED) == others != []
    assert rows(old, "SELECT DISTINCT imported_at FROM imported_runs") == written
    assert rows(old, "FROM accepted_shifts") == rows(old, "FROM metric_directions") == []


def test_a_night_that_it_stored_row_by_row_counts_once_when_its_file_grows(store, tmp_path):
    runs = [
        Run(
            f"import-{name}",
            "s",
            f"2024-03-01 02:00:0{second}",
            datetime(2024, 3, 1, 2, 0, second, tzinfo=UTC),
            parameters={"branch": "main"},
            environment={"name": "arm"},
            reported=[Metric(name, second)],
        )
        for name, second in (("a", 1), ("b", 2))
    ]
    order = [{"run_id": run.run_id, "format": "csv", "arrival": number} for number, run in enumerate(runs)]
    store.publish(Provenance("imported_results", "old"), table_rows(runs) | {IMPORTED_RUNS: order})
    lines = ["01 02:00:01,a,1", "01 02:00:02,b,2", "02 02:00:01,a,3", "02 02:00:02,b,4"]
    text = "branch,host,time,metric,value\n" + "".join(f"main,arm,2024-03-{line}\n" for line in lines)
    imported = import_into(store, write(tmp_path / "s.csv", text))
    assert imported.summary == "Imported 1 run: 2 values in 2 series. Runs already stored: 1."
    assert sorted(value for *_, value in rows(store, STORED)) == [1, 2, 3, 4]

"""The user's own queries."""

import pytest

from perf_assets.errors import BadInputError
from perf_assets.notebook import Study
from perf_assets.study import query_runs
from perf_assets.study.queries import find_queries
from perf_assets.study.query_runs import forget_query, update_query
from perf_assets_tests.study.cells import save_query
from perf_assets_tests.traces.cells import SCHEDULE, event, write, write_tables


@pytest.fixture
def study(store, tmp_path):
    """Cells a and b, with three events each."""
    study = Study(store.root)
    study.read(write_tables(tmp_path / "a"), write_tables(tmp_path / "b"))
    return study


def run(store, name, cell):
    return update_query(store, find_queries(store)[name], cell)


def rows(store, table):
    return [tuple(row.values()) for row in store.query(f'SELECT * EXCLUDE publication_id FROM "{table}" ORDER BY ALL')]


def test_a_query_sees_one_cell_and_runs_again_only_when_that_cell_or_its_text_changes(study, store, tmp_path):
    save_query(store, "a-sum.sql", "SELECT n + (SELECT sum(observations) FROM figure8_coverage)::INT AS n FROM counts")
    save_query(store, "counts.sql", "-- Events.\r\nSELECT count(*) AS n FROM instance_events;\r\n", "utf-16")
    study.update(None, "a-sum")
    assert (rows(store, "counts"), rows(store, "a-sum")) == ([("a", 3), ("b", 3)], [("a", 4), ("b", 4)])
    inputs = store.query("SELECT input FROM lineage WHERE table_name = 'counts' AND partition = 'a'")
    assert {"analyses/counts.sql", str(tmp_path / "a/instance_events-000000000000.json.gz")} < {
        i["input"] for i in inputs
    }

    study.read(write(tmp_path / "b" / "instance_events-000000000001.json.gz", [event(1, SCHEDULE, task=1)]).parent)
    assert [run(store, name, cell) for cell in "ab" for name in ("counts", "a-sum")] == [False, False, True, True]
    assert rows(store, "a-sum") == [("a", 4), ("b", 6)]

    save_query(store, "counts.sql", "SELECT count(*) AS n FROM benchmark_runs")
    study.update("a", "counts")
    assert rows(store, "counts") == [(0,)]
    forget_query(store, "counts")
    assert store.query("FROM lineage WHERE table_name = 'counts'") == []


def test_a_failing_query_says_why_and_keeps_its_rows(study, store, monkeypatch):
    monkeypatch.setattr(query_runs, "MOST_ROWS", 10)
    save_query(store, "mine.sql", "SELECT 1 AS n FROM figure8_coverage")
    run(store, "mine", "a")
    for text, message in {
        "SELECT nope FROM figure8": 'Binder Error: Referenced column "nope"',
        "SELECT error('late') FROM instance_events": ".*late",
        "FROM mine": "Catalog Error",
        "FROM range(10000000000)": "It gives over 10 rows",
    }.items():
        save_query(store, "mine.sql", text)
        with pytest.raises(BadInputError, match=f"^analyses/mine.sql: {message}"):
            run(store, "mine", "a")
    assert rows(store, "mine") == [("a", 1)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("FIGURE8.sql", "SELECT 1", "built-in table"),
        ("attempts.sql", "SELECT 1", "built-in table"),
        ("lineage.sql", "SELECT 1", "built-in table"),
        ("report.sql", "SELECT 1", "built-in table or asset"),
        ("my query.sql", "SELECT 1", "Name it with"),
        ("mine.sql", "SELEC 1", "Parser Error"),
        ("mine.sql", "", "single SELECT"),
        ("mine.sql", "SELECT 1; SELECT 2", "single SELECT"),
        ("mine.sql", "COPY (SELECT 1) TO 'out.csv'", "single SELECT"),
        ("mine.sql", "CREATE VIEW mine AS SELECT 1", "single SELECT"),
    ],
)
def test_files_that_cannot_be_a_table_are_refused(store, name, text, message):
    save_query(store, name, text)
    [query] = find_queries(store, taken={"report"}).values()
    with pytest.raises(BadInputError, match=f"analyses/{name}: .*{message}"):
        update_query(store, query, "a")
    assert store.publications() == set()


def test_queries_in_a_circle_fail_and_leave_the_others(store):
    for name, text in {"one": "FROM two", "two": "FROM one", "three": "SELECT tasks FROM benchmark_runs"}.items():
        save_query(store, f"{name}.sql", text)
    queries = find_queries(store)
    assert {name for name, query in queries.items() if "reads itself" in (query.error or "")} == {"one", "two"}
    assert (queries["three"].reads, queries["three"].is_per_cell) == ({"benchmark_runs"}, False)

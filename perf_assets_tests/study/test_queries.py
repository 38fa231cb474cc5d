"""The user's own queries."""

import shutil

import pytest

from perf_assets.errors import BadInputError
from perf_assets.notebook import Study
from perf_assets.study import query_runs
from perf_assets.study.queries import find_queries
from perf_assets.study.query_runs import forget_query, update_query
from perf_assets.traces.forgetting import forget_cell
from perf_assets_tests.study.cells import save_query
from perf_assets_tests.traces.cells import SCHEDULE, event, machine, write, write_tables


@pytest.fixture(scope="module")
def two_cells(tmp_path_factory):
    """A data folder with cells a and b, of three events each."""
    data = tmp_path_factory.mktemp("data")
    Study(data).read(write_tables(data / "traces/a"), write_tables(data / "traces/b"))
    return data


@pytest.fixture
def study(two_cells, store):
    shutil.copytree(two_cells, store.root, symlinks=True)
    return Study(store.root)


def run(store, name, cell):
    return update_query(store, find_queries(store)[name], cell)


def rows(store, table):
    return [tuple(row.values()) for row in store.query(f'SELECT * EXCLUDE publication_id FROM "{table}" ORDER BY ALL')]


def test_a_query_sees_one_cell_and_runs_again_only_when_that_cell_or_its_text_changes(study, store):
    save_query(store, "a-sum.sql", "SELECT n + (SELECT sum(observations) FROM figure8_coverage)::INT AS n FROM counts")
    save_query(store, "counts.sql", "-- Events.\r\nSELECT count(*) AS n FROM instance_events;\r\n", "utf-16")
    study.update(None, "a-sum")
    assert (rows(store, "counts"), rows(store, "a-sum")) == ([("a", 3), ("b", 3)], [("a", 4), ("b", 4)])
    inputs = store.query("SELECT input FROM lineage WHERE table_name = 'counts' AND partition = 'a'")
    assert {"analyses/counts.sql", "traces/a/instance_events-000000000000.json.gz"} < {i["input"] for i in inputs}

    study.read(
        write(store.layout.traces / "b" / "instance_events-000000000001.json.gz", [event(1, SCHEDULE, task=1)]).parent
    )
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
        "SELECT to_seconds(observations) FROM figure8_coverage": "A column cannot be stored",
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


def test_a_query_without_cells_runs_once_and_its_own_cell_column_hides_no_row(study, store):
    save_query(store, "published.sql", "FROM (VALUES ('a', 5), ('b', 7)) AS paper(cell, n)")
    save_query(store, "ours.sql", "SELECT n FROM published JOIN figure8_coverage USING (cell)")
    study.update(None, "ours")
    assert rows(store, "published") == rows(store, "ours") == [("a", 5), ("b", 7)]


def test_forgetting_a_cell_takes_its_rows_however_a_query_spells_the_column(study, store):
    save_query(store, "mine.sql", 'SELECT cell AS "Cell" FROM figure8_coverage')
    study.update(None, "mine")
    forget_cell(store, "a")
    assert rows(store, "mine") == [("b",)]


def test_a_table_holds_the_rows_of_one_text(study, store):
    save_query(store, "mine.sql", "SELECT observations AS n FROM figure8_coverage")
    study.update(None, "mine")
    save_query(store, "mine.sql", "SELECT [observations] AS n FROM figure8_coverage")
    study.update("a", "mine")
    assert rows(store, "mine") == [("a", [1])]


def test_a_query_spills_to_the_chosen_folder(study, store, tmp_path, monkeypatch):
    monkeypatch.setenv("PERF_ASSETS_SPILL", str(tmp_path / "large"))
    save_query(store, "mine.sql", "SELECT current_setting('temp_directory') AS folder FROM figure8_coverage")
    run(store, "mine", "a")
    assert rows(store, "mine")[0][1].startswith(str(tmp_path / "large"))


def test_a_bad_query_stops_no_other_in_a_notebook(study, store):
    save_query(store, "bad.sql", "SELECT nope FROM figure8")
    save_query(store, "good.sql", "SELECT 1 AS n FROM figure8_coverage")
    with pytest.raises(BadInputError, match=r"^analyses/bad\.sql"):
        study.update("a", "bad", "good")
    assert rows(store, "good") == [("a", 1)]
    with pytest.raises(BadInputError, match="Cell b has no good yet"):
        study.table("good", "b")


def test_rows_that_are_older_than_their_shards_or_text_come_with_a_warning(study, store, caplog):
    def warnings(table, *cells):
        caplog.clear()
        study.table(table, *cells)
        return [message.removesuffix(" is out of date. Run `perf-assets study`.") for message in caplog.messages]

    save_query(store, "mine.sql", "SELECT sum(machines)::INT AS n FROM machine_shapes")
    study.update(None, "mine")
    assert warnings("mine") == []
    study.read(write(store.layout.traces / "b" / "machine_events-000000000001.json.gz", [machine(machine=2)]).parent)
    assert (warnings("machine_shapes"), warnings("mine")) == (["machine_shapes of cell b"], ["mine of cell b"])
    assert warnings("mine", "a") == []
    save_query(store, "mine.sql", "SELECT 2 AS n FROM machine_shapes")
    assert warnings("mine", "a") == ["mine of cell a"]

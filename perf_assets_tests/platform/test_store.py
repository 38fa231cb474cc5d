"""The record, the DuckDB file and those who hold it open."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

import duckdb
import pandas as pd
import pytest

from perf_assets.catalog import TABLES, open_store
from perf_assets.errors import BadInputError
from perf_assets.store import LINEAGE, Column, Provenance, Store, Table, record

NUMBERS = Table(
    "numbers", "It's a table.", (Column("name", "VARCHAR", "A name."), Column("value", "DOUBLE", "A value."))
)


@pytest.fixture
def store(data):
    return Store(data, [NUMBERS, LINEAGE])


def put(store, partition, *values):
    store.publish(Provenance("numbers", partition), {NUMBERS: [{"name": partition, "value": v} for v in values]})


def recorded(store):
    return [row["value"] for row in store.query("SELECT value FROM numbers ORDER BY value")]


def in_file(path, table="numbers"):
    with duckdb.connect(path, read_only=True) as connection:
        return [row[0] for row in connection.sql(f"SELECT value FROM {table} ORDER BY value").fetchall()]


@contextmanager
def held(store, read_only, sql="SELECT 1"):
    """Another process with the DuckDB file open, which is killed afterwards."""
    script = (
        f"import duckdb; c = duckdb.connect({str(store.database)!r}, {read_only}); c.execute({sql!r}); print(); input()"
    )
    with subprocess.Popen([sys.executable, "-uc", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        yield
        holder.kill()


def test_a_partition_is_replaced_and_others_stay_in_the_record_and_the_file(store):
    put(store, "a", 1, 2)
    put(store, "b", 3)
    store.refresh()
    put(store, "a", 0.5)
    assert (recorded(store), in_file(store.database)) == ([0.5, 3], [1, 2, 3])
    store.refresh()
    assert (recorded(store), in_file(store.database)) == ([0.5, 3], [0.5, 3])
    assert len(store.query("FROM lineage")) == 2


def test_rows_take_the_declared_types_and_nan_is_null(store):
    store.publish(Provenance("numbers"), {NUMBERS: pd.DataFrame({"value": [1, float("nan")]})})
    put(store, "a", float("nan"))
    assert recorded(store) == [1.0, None, None]
    with pytest.raises(ValueError, match="numbers has no column size"):
        store.publish(Provenance("numbers"), {NUMBERS: [{"size": 1}]})


@pytest.mark.parametrize("read_only", [True, False])
def test_a_reader_stops_nothing_and_leaves_nothing_to_keep(store, read_only):
    store.refresh()
    with held(store, read_only):
        for value in range(5):
            put(store, "a", value)
            store.refresh()
            assert recorded(store) == in_file(store.database) == [value]
    store.refresh()
    assert [path.name[0].isdigit() for path in (store.root / "generations").iterdir()] == [True] * 2


@pytest.mark.parametrize("ending", ["", "CHECKPOINT"])
def test_a_generation_that_a_user_wrote_to_is_kept_and_named(store, caplog, ending):
    store.refresh()
    with held(
        store, False, f"CREATE TABLE mine AS SELECT 7 AS value; INSERT INTO numbers (value) VALUES (9); {ending}"
    ):
        put(store, "a", 1)
        store.refresh()
    for value in range(5):
        put(store, "a", value)
        store.refresh()
    [kept] = (store.root / "generations").glob("kept-*.duckdb")
    assert str(kept) in caplog.text
    assert (in_file(kept, "mine"), in_file(store.database)) == ([7], [4])


def test_everything_but_the_record_can_be_deleted_and_the_folder_moved(store, tmp_path):
    put(store, "a", 1)
    store.refresh()
    moved = Store(store.root.rename(tmp_path / "it's [1]* x=2"), [NUMBERS, LINEAGE])
    assert in_file(moved.database) == [1]
    shutil.rmtree(moved.root / "index", ignore_errors=True)
    shutil.rmtree(moved.root / "generations")
    moved.refresh()
    assert recorded(moved) == in_file(moved.database) == [1]


def test_a_column_added_in_a_later_release_is_null_for_older_rows(store):
    put(store, "a", 1)
    store.refresh()
    later = Store(store.root, [Table("numbers", "", (*NUMBERS.columns, Column("unit", "VARCHAR", ""))), LINEAGE])
    assert later.query("SELECT value, unit FROM numbers") == [{"value": 1, "unit": None}]


def test_replaced_publications_are_swept_only_after_a_while(store, monkeypatch):
    put(store, "a", 1)
    put(store, "a", 2)
    store.refresh()
    assert len(list((store.root / "record").iterdir())) == 2
    monkeypatch.setattr(record, "KEEP_REPLACED_S", -1)
    store.refresh()
    assert (len(list((store.root / "record").iterdir())), recorded(store)) == (1, [2])


def test_the_file_has_every_table_with_its_comments_in_a_format_that_duckdb_1_opens(data):
    open_store(data).refresh()
    with duckdb.connect(data / "metrics.duckdb", read_only=True) as connection:
        comments = connection.sql("SELECT table_name, column_name, comment FROM duckdb_columns() WHERE NOT internal")
        assert set(comments.fetchall()) == {(t.name, c.name, c.description) for t in TABLES for c in t.stored_columns}
    # The storage version follows the magic bytes; DuckDB 1.0 reads 64.
    assert (data / "metrics.duckdb").read_bytes()[8:13] == b"DUCK" + bytes([64])


def test_column_lineage_names_real_columns():
    columns = {f"{table.name}.{column.name}" for table in TABLES for column in table.columns}
    sources = {source for table in TABLES for column in table.columns for source in column.derived_from}
    assert sources
    assert sources <= columns


def test_a_newer_format_is_refused(data):
    data.mkdir()
    (data / "FORMAT").write_text("2\n")
    with pytest.raises(BadInputError, match="Upgrade perf-assets"):
        open_store(data)

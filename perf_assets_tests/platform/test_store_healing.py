"""A data folder that is damaged, copied by other tools, read-only, or large."""

import os
import shutil
import subprocess

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from perf_assets.catalog import open_store
from perf_assets.errors import BadInputError
from perf_assets.store import LINEAGE, Provenance, Store, Table, generations, index
from perf_assets_tests.platform.test_store import NUMBERS, in_file, put, recorded
from perf_assets_tests.support import COMMAND, unavailable


@pytest.fixture
def store(data):
    return Store(data, [NUMBERS, LINEAGE])


@pytest.fixture
def merged(store):
    """Forty publications, of which the older ones are in a segment."""
    for value in range(40):
        put(store, f"p{value}", value)
    store.refresh()
    assert len(list(store.layout.index.iterdir())) == 1
    return store


def cut(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def flip(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


def size(folder):
    return sum(file.lstat().st_size for file in folder.rglob("*") if not file.is_dir())


@pytest.mark.parametrize("damage", [cut, flip, os.unlink])
@pytest.mark.parametrize("pattern", ["index/*/numbers.parquet", "index/*/contents.json", "generations/*"])
def test_damage_to_what_is_disposable_changes_no_row_and_is_mended(merged, pattern, damage):
    damage(max(merged.root.glob(pattern)))
    assert recorded(merged) == list(range(40))
    merged.refresh()
    assert recorded(merged) == in_file(merged.database) == list(range(40))
    assert len(list(merged.layout.index.iterdir())) == 1
    assert list(merged.root.glob("generations/kept-*")) == []


def test_the_first_releases_index_is_cleared_away(store):
    store.layout.index.mkdir(parents=True)
    (store.layout.index / "0123456789abcdef.duckdb").write_bytes(b"cut")
    put(store, "a", 1)
    store.refresh()
    assert (recorded(store), list(store.layout.index.iterdir())) == ([1], [])


@pytest.mark.parametrize("damage", [cut, flip, os.unlink])
def test_a_damaged_file_of_the_record_is_named_and_the_rest_is_served(store, caplog, damage):
    put(store, "a", 1)
    put(store, "b", 2)
    damage(file := store.layout.record / store.publication("numbers", "a") / "numbers.parquet")
    store.refresh()
    assert recorded(store) == in_file(store.database) == [2]
    assert str(file) in caplog.text
    assert [store.is_current(Provenance("numbers", partition)) for partition in "ab"] == [False, True]


def test_a_publication_without_lineage_counts_once(store, caplog):
    put(store, "a", 1)
    for name in ("lineage.parquet", "checksums.json"):
        (store.layout.record / store.publication("numbers", "a") / name).unlink()
    for value in (2, 3):
        put(store, f"p{value}", value)
        store.refresh()
    assert recorded(store) == in_file(store.database) == [1, 2, 3]
    assert "lineage.parquet is damaged or missing" in caplog.text


def test_merged_rows_that_are_replaced_or_removed_are_gone(merged):
    put(merged, "p0", 100)
    assert merged.remove("numbers", "p1")
    assert not merged.remove("numbers", "p1")
    assert recorded(merged) == [*range(2, 40), 100]
    merged.refresh()
    assert in_file(merged.database) == [*range(2, 40), 100]


def test_removing_a_partition_brings_no_replaced_rows_back(store):
    put(store, "a", 1)
    put(store, "a", 2)
    store.remove("numbers", "a")
    assert (recorded(store), list(store.layout.record.iterdir())) == ([], [])


def test_a_cache_that_turns_links_into_files_leaves_nothing_to_keep(store, tmp_path):
    for job in range(3):
        put(store, f"job{job}", job)
        store.refresh()
        store = Store(shutil.copytree(store.root, tmp_path / f"job{job}", symlinks=False), [NUMBERS, LINEAGE])
    store.refresh()
    assert (in_file(store.database), list(store.root.glob("generations/kept-*"))) == ([0, 1, 2], [])


def test_a_copied_link_that_a_user_wrote_to_is_kept(store, tmp_path):
    store.refresh()
    copy = Store(shutil.copytree(store.root, tmp_path / "copy", symlinks=False), [NUMBERS, LINEAGE])
    duckdb.connect(copy.database).execute("CREATE TABLE mine AS SELECT 7 AS value").close()
    copy.refresh()
    assert [in_file(kept, "mine") for kept in copy.root.glob("generations/kept-*")] == [[7]]


def test_a_long_history_is_not_copied_by_a_write_and_can_be_moved(store, tmp_path):
    values = np.random.default_rng(0).random((60, 20_000))
    for night, row in enumerate(values):
        store.publish(Provenance("numbers", str(night)), {NUMBERS: pa.table({"value": row})})
    store.refresh()
    before = {file: file.stat().st_mtime_ns for file in store.root.rglob("*")}
    put(store, "one more", 1)
    store.refresh()
    written = [file for file in store.root.rglob("*") if before.get(file) != file.stat().st_mtime_ns]
    assert sum(file.lstat().st_size for file in written if not file.is_dir()) < size(store.layout.record) / 5
    assert size(store.root) < 1.5 * size(store.layout.record)

    def total(connection):
        with connection:
            return connection.execute("SELECT sum(value) FROM numbers").fetchall()[0][0]

    attached = duckdb.connect().execute(f"ATTACH '{store.database}' AS theirs (READ_ONLY); USE theirs")
    assert total(attached) == pytest.approx(values.sum() + 1)
    moved = store.root.rename(tmp_path / "it's [1]* x=2")
    assert total(duckdb.connect(moved / "metrics.duckdb", read_only=True)) == pytest.approx(values.sum() + 1)


def test_a_view_keeps_its_comments_and_a_later_column(store, monkeypatch):
    monkeypatch.setattr(generations, "MOST_COPIED_ROWS", 0)
    monkeypatch.setattr(index, "LARGE_FILE_BYTES", 0)
    for value in range(40):
        put(store, f"p{value}", value)
    later = Store(store.root, [Table("numbers", "", (*NUMBERS.columns, LINEAGE.columns[0])), LINEAGE])
    later.refresh()
    with duckdb.connect(store.database, read_only=True) as database:
        assert database.sql("SELECT count(*), count(table_name) FROM numbers").fetchall() == [(40, 0)]
        assert ("A value.",) in database.sql("SELECT comment FROM duckdb_columns() WHERE NOT internal").fetchall()


def test_an_undeclared_table_and_names_with_hyphens_keep_their_rows(store):
    rows = pa.table({"value": [1, 2], "list of": [[1], []]})
    store.publish(Provenance("my-query"), {Table.of("my-table", "Mine.", rows): rows})
    store.refresh()
    assert store.query('SELECT "list of" FROM "my-table"') == [{"list of": [1]}, {"list of": []}]
    assert in_file(store.database, '"my-table"') == [1, 2]


@pytest.mark.parametrize(("asset", "table"), [("a/b", "mine"), (".a", "mine"), ("a", "../mine"), ("a", "Numbers")])
def test_a_name_that_would_lose_or_mix_rows_is_refused(store, asset, table):
    rows = pa.table({"value": [1]})
    with pytest.raises(BadInputError, match=r"cannot name|built-in"):
        store.publish(Provenance(asset), {Table.of(table, "", rows): rows})
    assert store.publications() == set()


@pytest.mark.parametrize(
    "change", [{"inputs": {"a": "2"}}, {"inputs": {}}, {"settings": {"edges": [2]}}, {"code_version": "2"}]
)
def test_a_publication_is_current_until_an_input_a_setting_or_the_code_changes(store, change):
    source = {"inputs": {"a": "1"}, "settings": {"edges": (1,)}, "code_version": "1"}
    assert not store.is_current(Provenance("numbers", **source))
    store.publish(Provenance("numbers", dagster_run_id="any", **source), {NUMBERS: []})
    assert store.is_current(Provenance("numbers", **source))
    assert not store.is_current(Provenance("numbers", **source | change))


@pytest.mark.slow
def test_reading_commands_work_on_a_read_only_folder(data, tmp_path, cli):
    (results := tmp_path / "nightly.csv").write_text(
        "revision,metric,value,better\n" + "".join(f"{run},latency_ms,{100 + run % 3},lower\n" for run in range(20))
    )
    cli("import", results)
    # As after an upgrade, nothing derived is current.
    open_store(data).remove("metric_changes")
    mounted = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" || exit 99; exec "$@"'
    for arguments, expected in [
        (["sql", "SELECT count(*) FROM benchmark_runs"], "20"),
        (["lineage", "benchmark_runs"], "nightly.csv"),
        (["changes"], ""),
        (["check"], "19"),
        (["compare", "1", "2"], "latency"),
        (["export", "perf-metrics"], "latency"),
        (["report", "--output", "-"], "latency"),
    ]:
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mounted, data, *COMMAND, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        if done.returncode == 99 or done.stderr.startswith("unshare"):
            unavailable("this system does not allow a private mount")
        assert done.returncode == 0, (arguments, done.stderr)
        assert expected in done.stdout + done.stderr

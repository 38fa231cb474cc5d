"""Parsed rows: they come back as they went in, in whole groups, and damage never reaches a result."""

import random
import shutil
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from perf_assets.errors import BadInputError
from perf_assets.store import Provenance
from perf_assets.traces import disk, figures
from perf_assets.traces.codes import AFTER_TRACE
from perf_assets.traces.counting import cell
from perf_assets.traces.engine import LocalEngine
from perf_assets.traces.files import published_files, working_on
from perf_assets.traces.groups import open_rows
from perf_assets.traces.kinds import KINDS
from perf_assets.traces.parsed import writing
from perf_assets.traces.parsed.blocks import StoredSegment, block_range, read_blocks
from perf_assets.traces.parsed.columns import NULL
from perf_assets.traces.parsed.files import DamagedRowsError, describe
from perf_assets.traces.synthetic import write_cell
from perf_assets.traces.tables import FIGURE8
from perf_assets_tests.platform.test_stored_format import FORMAT_1
from perf_assets_tests.traces.cells import COUNTS, SCHEDULE, event, trace, write, write_tables


class SmallEngine(LocalEngine):
    rows_at_once = 600


def columns_of_every_shape(rng, rows):
    yield from (rng.integers(-(2 ** (width - 1)) + 2, 2 ** (width - 1), rows) for width in range(3, 65))
    yield from (np.full(rows, value) for value in (NULL, 0, AFTER_TRACE, -1, NULL + 2))
    yield rng.choice([NULL + 2, AFTER_TRACE - 1], rows)
    yield rng.choice(rng.integers(0, 2**62, 40), rows)
    yield rng.integers(-5, 2_679_000, rows) * 10**6
    yield rng.integers(1, 2_679_000, rows) * 10**6
    yield rng.integers(1, 2_679_000, rows) * 64
    yield rng.normal(size=rows).view(np.int64)
    yield rng.random(rows).astype(np.float32).astype(float).view(np.int64)


@pytest.mark.parametrize("rows", [1, 63, 64, 1000, 40_000])
@pytest.mark.parametrize("special_share", [0, 0.2])
def test_any_values_come_back_exactly(tmp_path, monkeypatch, rows, special_share):
    monkeypatch.setattr(writing, "SEGMENT_ROWS", 15_000)
    rng = np.random.default_rng(rows)
    values = np.array(list(columns_of_every_shape(rng, rows)))
    is_special = rng.random(values.shape) < special_share
    values[is_special] = rng.choice([NULL, 0, AFTER_TRACE], is_special.sum())
    written = np.vstack([np.arange(rows), values])
    fields = ("machine_id", *map(str, range(len(values))))

    with (path := tmp_path / "rows").open("wb") as file:
        batches = map(np.ascontiguousarray, np.array_split(written, 5, axis=1))
        segments = writing.write_segments(file, fields, batches, "machine")

    read = read_blocks([block_range(StoredSegment(path, "", fields, segment)) for segment in segments], fields)
    assert np.array_equal(read[:, np.argsort(read[0])], written)


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated") / "cell"
    return folder, write_cell(folder, 12, machines_per_shard=4, file_format="parquet")


def rows_of(store, engine):
    with working_on(store, "x") as folder:
        return open_rows(folder, published_files(store, "x")["x"], engine)


@pytest.mark.parametrize("engine", [LocalEngine(), SmallEngine()], ids=["roomy", "small"])
@pytest.mark.parametrize(
    ("by", "key"),
    [
        ("machine", ["machine_id"]),
        ("job", ["collection_id"]),
        ("task", ["collection_id", "instance_index"]),
        (None, []),
    ],
)
def test_each_row_is_in_one_group_and_each_key_too(store, generated, engine, by, key):
    folder, total = generated
    trace(store, folder)
    kinds = [kind for kind in KINDS.values() if set(key) <= set(kind.fields)]
    columns = {kind.name: key or list(kind.fields)[:1] for kind in kinds}

    groups = list(rows_of(store, engine).map(lambda tables: tables, by=by, columns=columns))

    expected = store.query("SELECT kind, sum(row_count) AS n FROM trace_files GROUP BY ALL")
    assert sum(row["n"] for row in expected) == total
    assert {kind: sum(len(group[kind]) for group in groups) for kind in columns} == {
        row["kind"]: row["n"] for row in expected if row["kind"] in columns
    }
    assert (len(groups) > 10) == isinstance(engine, SmallEngine)
    if by:
        keys = [{tuple(row.values()) for table in group.values() for row in table.to_pylist()} for group in groups]
        assert set(Counter(key for of_group in keys for key in of_group - {(None,)}).values()) == {1}
    if by == "task" and isinstance(engine, SmallEngine):
        assert max(sum(map(len, group.values())) for group in groups) <= engine.rows_at_once
    assert not list(store.root.glob("spill/*"))


def test_a_table_that_the_cell_lacks_is_one_empty_group(store, tmp_path):
    trace(store, write_tables(tmp_path / "cell"))
    rows = rows_of(store, LocalEngine())
    for by in ("machine", "job", None):
        [group] = rows.map(lambda tables: tables, by=by, columns={"collection_events": ["time"]})
        assert group["collection_events"].to_pydict() == {"time": []}


def test_a_generated_cell_takes_under_20_bytes_a_row(store, generated):
    trace(store, generated[0])
    assert sum(path.stat().st_size for path in store.root.glob("parsed/x/*")) < 20 * generated[1]


def test_real_rows_fit_the_estimate(store, shared):
    trace(store, shared / "data/traces/google-2011")
    size = sum(path.stat().st_size for path in store.root.glob("parsed/x/*"))
    assert size < disk.BYTES_PER_ROW * store.query("SELECT sum(row_count) AS n FROM trace_files")[0]["n"]


def test_shards_that_cannot_fit_are_refused_before_any_is_parsed(store, generated, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=500_000))
    with pytest.raises(BadInputError, match=r"rows need up to 1\.\d MB in .*, where 0\.5 MB are free"):
        trace(store, generated[0])
    assert not list(store.root.glob("parsed/*/*"))


def test_every_flipped_bit_and_every_cut_is_noticed(store, tmp_path):
    trace(store, write_tables(tmp_path / "cell"))
    [path] = store.root.glob("parsed/x/instance_events-*")
    whole = path.read_bytes()
    flipped = (whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :] for at in range(len(whole)))
    for damaged in (*flipped, *(whole[:length] for length in range(0, len(whole), 7))):
        path.write_bytes(damaged)
        if parsed := describe(path):
            stored = [StoredSegment(path, parsed.kind, parsed.fields, segment) for segment in parsed.segments]
            with pytest.raises(DamagedRowsError):
                read_blocks(list(map(block_range, stored)), parsed.fields)


def flip(content):
    return content[:40] + bytes([content[40] ^ 4]) + content[41:]


@pytest.mark.parametrize("damage", [flip, lambda content: content[:-50]], ids=["flipped", "cut"])
@pytest.mark.parametrize("engine", [LocalEngine(), SmallEngine()], ids=["roomy", "small"])
def test_damaged_rows_are_made_again_from_their_shards(store, generated, damage, engine):
    before = trace(store, generated[0])[1]
    trace(store, generated[0], edges={"request": [0.5]})
    for path in store.root.glob("parsed/x/*"):
        path.write_bytes(damage(path.read_bytes()))
    assert trace(store, generated[0], edges=figures.DEFAULT_EDGES[FIGURE8], engine=engine)[1].counts == before.counts


def test_damaged_rows_without_their_shard_are_a_message_and_the_figure_stays(store, tmp_path):
    trace(store, folder := write_tables(tmp_path / "cell"))
    next(folder.glob("instance_events*")).unlink()
    [path] = store.root.glob("parsed/x/instance_events-*")
    path.write_bytes(flip(path.read_bytes()))
    with pytest.raises(BadInputError, match=r"instance_events-000000000000\.json\.gz are lost or damaged"):
        trace(store, folder, edges={"request": [0.5]})
    assert figures.published_figures(store)["x"].counts == COUNTS


def test_the_first_parsers_rows_count_again_without_their_shards(data, store):
    shutil.copytree(FORMAT_1, data, ignore=shutil.ignore_patterns("traces"), dirs_exist_ok=True)
    before = figures.published_figures(store)["synthetic"]
    source = Provenance(FIGURE8.name, "synthetic")

    assert figures.update_figure(store, FIGURE8, source, LocalEngine()).counts == before.counts
    assert {path.suffix for path in data.glob("parsed/synthetic/*")} == {".rows"}
    other = figures.update_figure(store, FIGURE8, source, LocalEngine(), {"request": [1e-9]})
    assert other.counts["request", "cpu", 1, "FINISH"] == before.coverage.observations == 1


def test_the_hash_of_the_rows_ignores_order_and_format_and_nothing_else(store, tmp_path):
    events = [event(time, SCHEDULE, time % 7) for time in range(50)]
    swapped = [event(0, SCHEDULE, 1), event(1, SCHEDULE, 0), *events[2:]]
    forms = {"json": events, "parquet": random.Random(1).sample(events, 50), "csv": events[::-1], "json.gz": swapped}
    hashes = [
        file.rows_hash
        for suffix, rows in forms.items()
        for file in trace(store, write(tmp_path / f"instance_events.{suffix}", rows), cell=suffix)[0].values()
    ]
    assert hashes[0] == hashes[1] == hashes[2] != hashes[3]


def test_only_a_new_version_of_the_counter_counts_again(store, tmp_path, monkeypatch):
    trace(store, write_tables(tmp_path / "cell"))
    monkeypatch.setattr("perf_assets.store.lineage.code_version", lambda: "after an unrelated edit")
    assert figures.is_current(store, FIGURE8, "x")
    assert not figures.is_current(store, FIGURE8, "x", {"request": [0.5]})
    monkeypatch.setattr(figures, "CODE_VERSION", "next")
    assert not figures.is_current(store, FIGURE8, "x")


@pytest.mark.parametrize("edges_then", [None, {"request": [0.5]}], ids=["same edges", "other edges"])
def test_a_stopped_count_resumes_with_the_groups_it_had_not_done(store, tmp_path, monkeypatch, edges_then):
    events = [event(1, SCHEDULE, task=task, machine=1 + task % 400) for task in range(2000)]
    folder = write_tables(tmp_path / "cell", instance_events=events)
    counted, tally, stops = [], cell.tally, [OSError("No space left on device")]

    def tally_until_stopped(edges, year, group):
        if len(counted) == 3 and stops:
            raise stops.pop()
        counted.append(group["instance_events"].shape[1])
        return tally(edges, year, group)

    monkeypatch.setattr(cell, "tally", tally_until_stopped)
    with pytest.raises(OSError, match="No space"):
        trace(store, folder, engine=SmallEngine(cores=1))
    figure = trace(store, folder, engine=SmallEngine(cores=1), edges=edges_then)[1]
    assert figure.coverage.observations == figure.counts["request", "cpu", 0, "NONE"] == 2000
    assert sum(counted) == 2000 + (sum(counted[:3]) if edges_then else 0)
    assert not list(store.root.glob("spill/*"))

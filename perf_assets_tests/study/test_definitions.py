"""Each table against a plain reference, whatever the order of the rows, the shards and the groups."""

import pytest

from perf_assets.errors import BadInputError
from perf_assets.notebook import Study
from perf_assets.study.analyses import ANALYSES
from perf_assets.study.buckets import BUCKETS
from perf_assets.study.cells import update_study
from perf_assets.traces.engine import LocalEngine
from perf_assets_tests.study.cells import random_cell, studied, write_cell
from perf_assets_tests.study.reference import HOUR, OPENS, Reference
from perf_assets_tests.traces.cells import SUBMIT, event, write

KEY_COLUMNS = {
    "attempt_outcomes": 4,
    "outcomes_by_duration": 6,
    "task_retries": 4,
    "task_slowdown": 2,
    "scheduling_delay": 5,
    "arrivals": 1,
    "job_outcomes": 5,
    "job_consumption": 2,
    "hourly_load": 3,
    "machine_shapes": 2,
}
EDGES = {name: list(buckets.default) for name, buckets in BUCKETS.items()} | {
    "job_size": [2, 5],
    "top_jobs": [0.1, 0.3],
}


class SmallGroups(LocalEngine):
    rows_at_once = 500


def rows(store, table, cell):
    return store.query(f"SELECT * EXCLUDE (cell, publication_id) FROM {table} WHERE cell = ?", [cell])


@pytest.mark.parametrize("seed", range(4))
def test_every_table_follows_its_definition(seed, store, tmp_path):
    tables = random_cell(seed)
    folder = write_cell(tmp_path / "x", tables, seed, shards=1 + seed % 3, suffix=("json", "parquet")[seed % 2])
    studied(store.root, folder, **EDGES)
    for name, keys in KEY_COLUMNS.items():
        expected = getattr(Reference(tables, EDGES), name)()
        found = rows(store, name, "x")
        by_key = {tuple(row.values())[:keys]: dict(list(row.items())[keys:]) for row in found}
        assert expected, name
        assert (len(found), by_key.keys()) == (len(expected), expected.keys()), name
        for key, values in expected.items():
            close = {c: None if v is None else pytest.approx(v, rel=1e-6, abs=1e-8) for c, v in values.items()}
            assert by_key[key] == close, (name, key)


def test_rows_are_identical_for_any_order_sharding_and_grouping(store, tmp_path):
    tables = random_cell(99)
    studied(store.root, write_cell(tmp_path / "whole", tables), "whole")
    Study(store.root).read(write_cell(tmp_path / "cut", tables, seed=1, shards=5), cell="cut")
    list(update_study(store, "cut", SmallGroups()))
    for name in ANALYSES:
        assert rows(store, name, "cut") == rows(store, name, "whole") != [], name


def test_the_attempts_view_has_a_row_for_each_attempt_of_each_cell(store, tmp_path):
    study, cells = Study(store.root), {"a": random_cell(1), "b": random_cell(2)}
    for cell, tables in cells.items():
        study.read(write_cell(tmp_path / cell, tables), cell=cell)
    columns = ["collection_id", "instance_index", "attempt", "duration_us", "outcome"]
    for cell, tables in cells.items():
        expected = [[attempt[name] for name in columns] for attempt in Reference(tables, EDGES).attempts()]
        assert sorted(study.table("attempts", cell)[columns].to_numpy().tolist()) == sorted(expected)


def test_hours_in_a_gap_between_shards_are_unknown_and_not_quiet(store, tmp_path):
    for shard, hour in ((0, 0), (2, 2)):
        write(tmp_path / "x" / f"instance_events-{shard:012d}.json", [event(hour * HOUR + OPENS, SUBMIT, task=shard)])
    study = Study(store.root)
    study.update(*study.read(tmp_path / "x"), "arrivals")
    assert [row["new_tasks"] for row in rows(store, "arrivals", "x")] == [1, None, 1]
    assert study.table("study_coverage").partial.tolist() == [True]


def test_times_that_are_not_on_the_traces_clock_are_refused(store, tmp_path):
    write(tmp_path / "x" / "instance_events-000000000000.json", [event(1_556_668_800_000_000, SUBMIT)])
    with pytest.raises(BadInputError, match="past hour 100,000"):
        studied(store.root, tmp_path / "x")

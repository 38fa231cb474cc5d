"""Which files count as a cell's sources come and go."""

import gzip
import shutil

import pytest

from perf_assets.catalog import open_store
from perf_assets.traces.counting import groups
from perf_assets.traces.figures import all_cells, published_figures
from perf_assets.traces.reading import shards
from perf_assets.traces.sources import Sources
from perf_assets_tests.traces.cells import COUNTS, SCHEDULE, TABLES, event, machine, trace, write, write_tables
from perf_assets_tests.traces.test_definition import CrampedEngine

SHARD = "instance_events-000000000000.json.gz"


@pytest.fixture
def parsed(monkeypatch):
    """The kind of each file that was parsed."""
    kinds, parse = [], shards.parse
    monkeypatch.setattr(shards, "parse", lambda file, layout: kinds.append(layout.kind.name) or parse(file, layout))
    return kinds


def test_copies_and_unpacked_files_count_once(store, tmp_path):
    folder = write_tables(tmp_path / "cell")
    shutil.copy(folder / SHARD, folder / "instance_events-000000000000 (1).json.gz")
    (folder / "instance_events-000000000000.json").write_bytes(gzip.decompress((folder / SHARD).read_bytes()))
    files, figure = trace(store, folder)
    assert sorted(file.status for file in files.values() if file.kind == "instance_events") == [
        "duplicate",
        "duplicate",
        "read",
    ]
    assert figure.counts == COUNTS

    (folder / "instance_events-000000000000.json").unlink()
    assert trace(store, folder)[1].counts == COUNTS


def test_of_two_formats_the_fuller_is_used_and_the_other_not_parsed(store, tmp_path, parsed):
    folder = write_tables(tmp_path / "cell")
    write(folder / "instance_events-000000000000.parquet.gz", TABLES["instance_events"][1:])
    files, figure = trace(store, folder)
    assert files["instance_events-000000000000.parquet.gz"].status == "ignored"
    assert (figure.counts, parsed.count("instance_events")) == (COUNTS, 1)

    (folder / SHARD).write_bytes(b"\x1f\x8b")
    files, figure = trace(store, folder)
    assert (files["instance_events-000000000000.parquet.gz"].status, figure.counts) == ("read", COUNTS)


def test_the_two_traces_are_not_mixed(store, tmp_path):
    write(write_tables(tmp_path / "cell") / "task_events/part-00000-of-00500.csv", "2,,7,0,1,1,u,2,9,0.1,0.1,0,0\n")
    files, figure = trace(store, tmp_path / "cell")
    assert (files["part-00000-of-00500.csv"].note, figure.counts) == ("it is of 2011, and this cell of 2019.", COUNTS)


def test_sources_add_up_and_a_shard_leaves_only_when_its_folder_is_read_again(store, tmp_path):
    first = write_tables(tmp_path / "cell")
    extra = write(tmp_path / "cell2" / "instance_events-000000000001.json.gz", [event(1, SCHEDULE, task=5)])
    trace(store, first)
    assert trace(store, extra.parent)[1].coverage.observations == 2
    extra.unlink()
    assert trace(store, first)[1].coverage.observations == 2
    assert trace(store, extra.parent)[1].counts == COUNTS
    assert len(list((store.root / "parsed" / "x").iterdir())) == 3


def test_nothing_is_parsed_twice_or_published_again(store, tmp_path, parsed):
    folder = write_tables(tmp_path / "cell")
    (folder / "instance_usage-1.json").write_text('{"start_time":')
    trace(store, folder)
    publications = store.publications()
    trace(store, folder)
    assert store.publications() == publications

    (folder / SHARD).rename(folder / "instance_events-000000000007.json.gz")
    assert trace(store, folder, edges={"request": [0.5]})[1].counts["request", "cpu", 0, "FINISH"] == 1
    assert len(parsed) == 4


def test_shards_that_another_cell_has_are_not_parsed_again(store, tmp_path, parsed):
    trace(store, write_tables(tmp_path / "cell"), cell="a")
    assert (trace(store, tmp_path / "cell", cell="b")[1].counts, len(parsed)) == (COUNTS, 3)


def test_a_moved_data_folder_goes_on_without_parsing(store, tmp_path, parsed):
    trace(store, write_tables(store.root / "traces" / "x"))
    moved = open_store(shutil.copytree(store.root, tmp_path / "moved [1]"))
    shutil.rmtree(store.root)
    files, figure = trace(moved, edges={"utilization": [0.2, 0.4]})
    assert (files[SHARD].path, figure.counts, len(parsed)) == (f"traces/x/{SHARD}", COUNTS, 3)


def test_deleted_parsed_rows_are_made_again(store, tmp_path):
    trace(store, write_tables(tmp_path / "cell"))
    shutil.rmtree(store.root / "parsed")
    assert trace(store, tmp_path / "cell", edges={"utilization": [0.2, 0.4]})[1].counts == COUNTS


def test_a_stopped_count_resumes_with_the_groups_it_had_not_done(store, tmp_path, monkeypatch):
    events = [event(1, SCHEDULE, task=task, machine=1 + task % 40) for task in range(200)]
    folder = write_tables(tmp_path / "cell", instance_events=events, machine_events=[machine()])
    counted, tally = [], groups.tally

    def tally_until_stopped(edges, group):
        if len(counted) == 3 and stops:
            raise stops.pop()
        counted.append(len(group["instance_events"]["time"]))
        return tally(edges, group)

    stops = [OSError("No space left on device")]
    monkeypatch.setattr(groups, "tally", tally_until_stopped)
    with pytest.raises(OSError, match="No space"):
        trace(store, folder, engine=CrampedEngine(900))
    assert trace(store, folder, engine=CrampedEngine(900))[1].coverage.observations == 200
    assert sum(counted) == 200


def test_all_cells_sums_only_real_cells_of_one_year_and_the_same_edges(store, tmp_path):
    folder = write_tables(tmp_path / "cell")
    trace(store, write_tables(tmp_path / "b", instance_events=TABLES["instance_events"] * 2), cell="b")
    for cell, edges in [("a", None), ("a again", None), ("c", {"request": [0.5]}), ("synthetic", None)]:
        trace(store, folder, cell=cell, edges=edges)
    trace(store, write(tmp_path / "old/task_events/part-0.csv", "2,,7,0,1,1,u,2,9,0.1,0.1,0,0\n"), cell="old")
    sums = all_cells(published_figures(store).values())
    assert [figure.coverage.cell for figure in sums] == ["a, b", "c", "old"]
    assert sums[0].counts == dict.fromkeys(COUNTS, 3)


def test_a_shard_that_was_unpacked_only_in_part_adds_nothing(store, tmp_path):
    write(write_tables(tmp_path / "cell") / SHARD.removesuffix(".gz"), TABLES["instance_events"][:2])
    files, figure = trace(store, tmp_path / "cell")
    assert (files[SHARD.removesuffix(".gz")].status, figure.counts) == ("duplicate", COUNTS)


def test_a_large_packed_shard_is_not_outweighed_by_a_part_of_it_in_parquet(store, tmp_path):
    events = [event(task * 7919, SCHEDULE, task=task) for task in range(20_000)]
    folder = write_tables(tmp_path / "cell", instance_events=events)
    write(folder / "instance_events-000000000000.parquet.gz", events[:15_000])
    assert trace(store, folder)[1].coverage.observations == 20_000


def test_a_renamed_folder_leaves_nothing_behind_that_counts_or_fails(store, tmp_path):
    write(write_tables(tmp_path / "old") / "notes.txt", "Remember the milk.")
    trace(store, tmp_path / "old")
    folder = (tmp_path / "old").rename(tmp_path / "renamed")
    trace(store, folder)
    (folder / "notes.txt").unlink()
    write(folder / SHARD, [*TABLES["instance_events"], event(1, SCHEDULE, task=5)])
    coverage = trace(store, folder)[1].coverage
    assert (coverage.observations, coverage.partial) == (2, False)


def test_a_linked_folder_is_the_same_source_to_the_command_as_to_the_sensor(store, tmp_path):
    (store.root / "traces").mkdir(parents=True)
    (link := store.root / "traces" / "a").symlink_to(write_tables(tmp_path / "disk"))
    assert Sources(store.root, [link]).cells == Sources(store.root).cells
    trace(store, link)
    (link / SHARD).unlink()
    assert trace(store, tmp_path / "disk")[1].coverage.observations == 0

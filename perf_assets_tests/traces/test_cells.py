"""Which files count as a cell's sources come and go."""

import gzip
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from perf_assets.catalog import open_store
from perf_assets.errors import BadInputError
from perf_assets.traces import disk, sources
from perf_assets.traces.all_cells import all_cells
from perf_assets.traces.files import remarks
from perf_assets.traces.forgetting import forget_cell, stored_cells
from perf_assets.traces.naming import cell_of, may_be_shard, shard_name
from perf_assets.traces.reading import shards
from perf_assets.traces.sources import Sources
from perf_assets_tests.traces.cells import (
    COUNTS,
    SCHEDULE,
    TABLES,
    event,
    json_text,
    machine,
    trace,
    usage,
    write,
    write_tables,
)

pytestmark = pytest.mark.slow

EVENTS = TABLES["instance_events"]
SHARD = "instance_events-000000000000.json.gz"


@pytest.fixture
def parsed(monkeypatch):
    """The kind of each file that was parsed."""
    kinds, parse = [], shards.parse_shard

    def noted(file, layout, target):
        kinds.append(layout.kind.name)
        return parse(file, layout, target)

    monkeypatch.setattr(shards, "parse_shard", noted)
    return kinds


@pytest.mark.parametrize(
    ("path", "cell"),
    [
        ("/t/clusterdata_2019_b/instance_usage-000000000001.json.gz", "b"),
        ("gs://clusterdata_2019_b/instance_usage-000000000001.json.gz", "b"),
        ("/t/instance_events/a/c_instance_events000000000000.json.gz", "c"),
        ("/t/my_cell/my_own_machine_events.csv", "my_own"),
        ("/t/google-2011/task_events/part-00000-of-00500.csv.gz", "google-2011"),
        ("/t/d/Copy of instance_events-000000000000.json.gz", "d"),
        ("/t/d/JSON/instance_events-000000000000.json.gz", "d"),
        ("traces/d/json/instance_events-000000000000.json.gz", "d"),
        ("traces/e/second try/instance_events-000000000000.json.gz", "e"),
        ("traces/cafe\u0301/instance_events.csv", "caf\u00e9"),
    ],
)
def test_the_cell_is_the_prefix_else_the_folder(path, cell):
    assert cell_of(path) == cell


@pytest.mark.parametrize(
    ("name", "kind", "number"),
    [
        ("instance_usage-000000000017 (1).json.gz", "instance_usage", (17,)),
        ("task-events-part-00003-of-00500.csv", "instance_events", (3,)),
        ("Machine Events.csv", "machine_events", ()),
        ("instance_events (2).csv", "instance_events", ()),
        ("instance_events_copy.csv.1", "instance_events", ()),
        ("instance_events_2019-05-02.csv", "instance_events", (2019, 5, 2)),
    ],
)
def test_a_name_gives_the_table_and_number(name, kind, number):
    assert (shard_name(f"/t/{name}").kind, shard_name(f"/t/{name}").number) == (kind, number)


@pytest.mark.parametrize("name", ["notes.txt", "task_events/README", "instance_usage.schema.json", f"{SHARD}.md5"])
def test_what_comes_with_shards_is_not_opened(name):
    assert not may_be_shard(f"/t/{name}")


def test_stray_files_do_not_make_a_figure_partial(store, tmp_path):
    write(write_tables(tmp_path / "cell") / "notes.txt", "Remember the milk.")
    write(tmp_path / "cell" / "budget.csv", "item,price\nmilk,2\n")
    files, figure = trace(store, tmp_path / "cell")
    assert (files["budget.csv"].status, "notes.txt" in files) == ("ignored", False)
    assert (figure.counts, figure.coverage.partial) == (COUNTS, False)


def test_copies_count_once_packed_or_not(store, tmp_path):
    folder = write_tables(tmp_path / "cell")
    shutil.copy(folder / SHARD, folder / "instance_events-000000000000 (1).json.gz")
    (folder / "instance_events-000000000000.json").write_bytes(gzip.decompress((folder / SHARD).read_bytes()))
    write(folder / "instance_events-000000000000.parquet", EVENTS)
    write(folder / "export.json", EVENTS)
    files, figure = trace(store, folder)
    statuses = sorted(file.status for file in files.values() if file.kind == "instance_events")
    assert (statuses, figure.counts, figure.coverage.partial) == ([*["duplicate"] * 4, "read"], COUNTS, False)

    (folder / "export.json").unlink()
    assert trace(store, folder)[1].counts == COUNTS


@pytest.mark.parametrize(
    "rival",
    [
        "instance_events-000000000000 (1).json.gz",
        "instance_events-000000000000.json",
        "instance_events-000000000000.parquet.gz",
        "again/instance_events-000000000000.json.gz",
        "instance_events-0.csv",
    ],
)
def test_two_files_that_claim_one_shard_with_other_rows_are_refused_by_name(store, tmp_path, rival):
    folder = write_tables(tmp_path / "cell")
    trace(store, folder)
    publications = store.publications()
    write(folder / rival, EVENTS[:2])
    with pytest.raises(BadInputError, match="are both shard 0 of instance_events") as refusal:
        trace(store, folder)
    assert all(f"{folder / name} " in str(refusal.value) for name in (SHARD, rival))
    assert store.publications() == publications

    (folder / rival).unlink()
    assert trace(store, folder)[1].counts == COUNTS


def test_a_refusal_comes_before_the_other_shards_are_read(store, tmp_path, parsed):
    write(write_tables(tmp_path / "cell") / SHARD.removesuffix(".gz"), EVENTS[:2])
    with pytest.raises(BadInputError, match="rows differ"):
        trace(store, tmp_path / "cell")
    assert parsed == ["instance_events"] * 2


def test_a_broken_copy_of_a_sound_shard_is_named_and_takes_nothing_away(store, tmp_path):
    folder = write_tables(tmp_path / "cell")
    (folder / "instance_events-000000000000 (1).json.gz").write_bytes((folder / SHARD).read_bytes()[:-30])
    files, figure = trace(store, folder)
    [remark] = remarks(list(files.values()))
    assert "(1).json.gz: the gzip stream ends early" in remark
    assert remark.endswith(f"The shard is read from {folder / SHARD}.")
    assert (figure.counts, figure.coverage.partial) == (COUNTS, False)


def test_a_table_in_two_formats_is_refused_until_one_is_chosen(store, tmp_path, parsed):
    folder = write_tables(tmp_path / "cell")
    write(folder / "instance_events-000000000001.parquet.gz", EVENTS[1:2])
    with pytest.raises(BadInputError, match=r"hold instance_events in two formats.*--file-format"):
        trace(store, folder)

    assert trace(store, folder, file_format="json")[1].counts == COUNTS
    write(folder / "instance_events-000000000002.parquet.gz", [event(1, SCHEDULE, task=5)])
    files, figure = trace(store, folder)
    assert (files["instance_events-000000000002.parquet.gz"].status, figure.counts) == ("ignored", COUNTS)
    assert parsed.count("instance_events") == 2

    files, figure = trace(store, folder, file_format="parquet")
    assert (files[SHARD].status, figure.coverage.observations) == ("ignored", 2)


def test_the_two_traces_are_not_mixed(store, tmp_path):
    folder = write_tables(tmp_path / "cell", "csv")
    write(folder / "task_events/part-00001-of-00500.csv", "2,,7,0,1,1,u,2,9,0.1,0.1,0,0\n")
    with pytest.raises(BadInputError, match=r"00500.csv are of two traces, 2019 and 2011"):
        trace(store, folder)


def test_sources_add_up_and_a_shard_leaves_only_when_it_is_pruned(store, tmp_path):
    first = write_tables(tmp_path / "cell")
    extra = write(tmp_path / "cell2" / "instance_events-000000000001.json.gz", [event(1, SCHEDULE, task=5)])
    trace(store, first)
    assert trace(store, extra.parent)[1].coverage.observations == 2
    extra.unlink()
    assert trace(store, extra.parent)[1].coverage.observations == 2
    assert trace(store, first, prune=True)[1].coverage.observations == 2
    assert trace(store, extra.parent, prune=True)[1].counts == COUNTS
    assert len(list((store.root / "parsed" / "x").iterdir())) == 3


@pytest.mark.parametrize("fate", ["empty mount point", "dangling link", "unreadable folder"])
def test_a_source_that_goes_away_keeps_its_rows_and_says_so(store, tmp_path, monkeypatch, parsed, fate):
    disk = write_tables(tmp_path / "disk")
    (disk / "instance_usage-000000000001.json.gz").write_bytes(b"\x1f\x8b")
    store.layout.traces.mkdir(parents=True)
    (link := store.layout.traces / "x").symlink_to(disk)
    trace(store)
    parsed.clear()

    away = disk.rename(tmp_path / "away")
    if fate != "dangling link":
        disk.mkdir()
    with monkeypatch.context() as patched:
        if fate == "unreadable folder":
            # Permissions would not stop root.
            scandir = os.scandir
            patched.setattr(os, "scandir", lambda path: _deny() if str(path) == str(link) else scandir(path))
        files, figure = trace(store, edges={"utilization": [0.2, 0.4]})
    assert (figure.counts, figure.coverage.shards_failed) == (COUNTS, 1)
    assert [file.missing for file in files.values()] == [True] * 4
    assert f"Missing: traces/x/{SHARD}, " in remarks(list(files.values()))[-1]

    away.replace(disk)
    assert not any(file.missing for file in trace(store)[0].values())
    assert parsed == []


def _deny():
    raise PermissionError


@pytest.mark.parametrize("left", [b"", b"\x1f\x8b\x08"])
def test_a_shard_that_is_cut_after_it_was_read_keeps_its_rows(store, tmp_path, left):
    folder = write_tables(tmp_path / "cell")
    trace(store, folder)
    (folder / SHARD).write_bytes(left)
    files, figure = trace(store, folder, edges={"utilization": [0.2, 0.4]})
    assert figure.counts == COUNTS
    assert remarks(list(files.values()))[0].endswith("Its earlier rows still count.")

    write(folder / SHARD, EVENTS * 2)
    files, figure = trace(store, folder)
    assert (files[SHARD].error, figure.coverage.observations) == (None, 2)


def test_other_rows_for_a_missing_shard_need_a_prune(store, tmp_path):
    folder = write_tables(tmp_path / "cell")
    trace(store, folder)
    (folder / SHARD).unlink()
    write(folder / "instance_events-000000000000.parquet", EVENTS * 2)
    with pytest.raises(BadInputError, match="is missing but its rows are kept: drop them with --prune"):
        trace(store, folder)
    assert trace(store, folder, prune=True)[1].coverage.observations == 2


def test_a_figure_outlives_the_loss_of_both_source_and_parsed_rows(store, tmp_path):
    trace(store, write_tables(tmp_path / "cell"))
    shutil.rmtree(tmp_path / "cell")
    shutil.rmtree(store.layout.parsed)
    assert trace(store)[1].counts == COUNTS
    with pytest.raises(BadInputError, match="perf-assets trace"):
        trace(store, edges={"request": [0.5]})


def test_nothing_is_parsed_twice_or_published_again(store, tmp_path, parsed):
    folder = write_tables(tmp_path / "cell")
    (folder / "instance_usage-1.json").write_text('{"start_time":')
    trace(store, folder)
    publications = store.publications()
    trace(store, folder)
    assert store.publications() == publications

    (folder / SHARD).rename(folder / "instance_events-000000000007.json.gz")
    files, figure = trace(store, folder, edges={"request": [0.5]})
    assert (SHARD in files, figure.counts["request", "cpu", 0, "FINISH"]) == (False, 1)
    assert len(parsed) == 4


def test_a_newer_parser_tries_a_failed_shard_again(store, tmp_path, monkeypatch, parsed):
    write(write_tables(tmp_path / "cell") / "instance_usage-1.json", '{"start_time":')
    trace(store, tmp_path / "cell")
    monkeypatch.setattr(sources, "PARSER_VERSION", "newer")
    trace(store, tmp_path / "cell")
    assert parsed.count("instance_usage") == 3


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


def test_a_renamed_folder_leaves_nothing_behind_that_counts_or_fails(store, tmp_path):
    (write_tables(tmp_path / "old") / "instance_usage-1.json").write_text('{"start_time":')
    trace(store, tmp_path / "old")
    folder = (tmp_path / "old").rename(tmp_path / "renamed")
    trace(store, folder)
    (folder / "instance_usage-1.json").unlink()
    write(folder / SHARD, [*EVENTS, event(1, SCHEDULE, task=5)])
    files, figure = trace(store, folder)
    assert (figure.coverage.observations, figure.coverage.partial) == (2, False)
    assert {Path(file.path).parent for file in files.values()} == {folder}


def test_a_linked_folder_is_the_same_source_to_the_command_as_to_the_sensor(store, tmp_path):
    store.layout.traces.mkdir(parents=True)
    (link := store.layout.traces / "a").symlink_to(write_tables(tmp_path / "disk"))
    assert Sources(store.root, [link]).cells == Sources(store.root).cells
    trace(store, link)
    (link / SHARD).unlink()
    assert trace(store, tmp_path / "disk", prune=True)[1].coverage.observations == 0


def test_chosen_shards_make_a_partial_figure_that_names_the_rest(store, tmp_path):
    folder = write_tables(tmp_path / "cell")
    for number in (1, 2, 3):
        write(folder / f"instance_events-{number:012d}.json.gz", [event(1, SCHEDULE, task=number)])
    coverage = trace(store, folder, shards="0-1")[1].coverage
    assert (coverage.observations, coverage.partial) == (2, True)
    assert coverage.shards.startswith("instance_events 2 (missing 2\N{EN DASH}3); instance_usage 1;")
    assert not trace(store, folder)[1].coverage.partial


def test_an_export_without_the_alloc_columns_says_that_allocs_count_as_tasks(store, tmp_path):
    assert not trace(store, write_tables(tmp_path / "whole", "csv"), cell="whole")[1].coverage.allocs_as_tasks
    events = [{name: value for name, value in row.items() if name != "collection_type"} for row in EVENTS]
    coverage = trace(store, write_tables(tmp_path / "cell", "csv", instance_events=events))[1].coverage
    assert "allocs count as tasks" in coverage.sentences()[-1]


def test_work_that_cannot_fit_is_refused_but_what_a_stopped_run_parsed_needs_no_room(
    store, tmp_path, monkeypatch, parsed
):
    folder = write_tables(tmp_path / "cell", "parquet")
    free = SimpleNamespace(free=5 * disk.BYTES_PER_ROW - 1)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: free)
    with pytest.raises(BadInputError, match="About 5 rows need up to"):
        trace(store, folder)
    assert parsed == []

    free.free += 1
    with monkeypatch.context() as patched:
        patched.setattr(store, "publish", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            trace(store, folder)
    free.free = 0
    assert (trace(store, folder)[1].counts, len(parsed)) == (COUNTS, 3)


def test_2011_files_named_with_hyphens_are_read(store, shared):
    figure = trace(store, shared / "cases/trace-2011-hyphen-names/cell")[1]
    outcomes = {key[3]: count for key, count in figure.counts.items() if key[:2] == ("request", "cpu")}
    assert (outcomes, figure.coverage.year, figure.coverage.partial) == ({"FINISH": 1, "FAIL": 1}, 2011, False)


def test_a_json_array_from_bigquerys_console_is_read(store, shared):
    figure = trace(store, shared / "cases/trace-json-array/cell")[1]
    outcomes = {key[2:]: count for key, count in figure.counts.items() if key[:2] == ("request", "cpu")}
    assert outcomes == {(1, "FINISH"): 1, (1, "FAIL"): 1}


def test_the_kaggle_sample_is_known_as_parquet_too(store, shared):
    [file] = trace(store, shared / "cases/kaggle-parquet/cell")[0].values()
    assert (file.status, "this is the Kaggle sample" in file.error) == ("failed", True)


def distinct_cell(folder, number, events=1):
    return write_tables(
        folder,
        instance_events=[event(1, SCHEDULE, task=task, machine=number) for task in range(events)],
        instance_usage=[usage(0, 300, machine=number)],
        machine_events=[machine(machine=number)],
    )


def test_all_cells_sums_each_trace_once_and_says_what_it_left_out(store, tmp_path):
    trace(store, distinct_cell(tmp_path / "a", 1, events=5), cell="a")
    trace(store, distinct_cell(tmp_path / "sample", 1, events=2), cell="a sample")
    trace(store, distinct_cell(tmp_path / "b", 2, events=5), cell="b")
    trace(store, distinct_cell(tmp_path / "c", 3), cell="c", edges={"request": [0.5]})
    trace(store, distinct_cell(tmp_path / "s", 4), cell="synthetic")
    trace(store, write(tmp_path / "old/task_events/part-0.csv", "2,,7,0,1,1,u,2,9,0.1,0.1,0,0\n"), cell="old")
    sums = all_cells(store).figures
    assert [figure.coverage.cell for figure in sums] == ["a, b", "c", "old"]
    assert sums[0].counts["request", "cpu", 0, "NONE"] == 10
    assert sums[0].coverage.sentences()[-4:] == [
        "Cell a sample is left out: it shares a shard of instance_usage with cell a.",
        "Cell c is left out: it has other edges.",
        "Cell old is left out: it is of 2011.",
        "Cell synthetic is left out: it is synthetic.",
    ]


def test_forgetting_a_cell_leaves_its_shards_and_the_other_cells(store, tmp_path):
    folder = write_tables(tmp_path / "cell")
    for cell in ("a", "a.b"):
        trace(store, folder, cell=cell)
        write(store.layout.charts / "figure8" / f"{cell}.svg", "<svg/>")
    forget_cell(store, "a")
    assert stored_cells(store) == ["a.b"]
    assert [path.name for path in (*store.layout.charts.glob("*/*"), *store.layout.parsed.iterdir())] == [
        "a.b.svg",
        "a.b",
    ]
    assert gzip.decompress((folder / SHARD).read_bytes()).decode() == json_text(EVENTS)

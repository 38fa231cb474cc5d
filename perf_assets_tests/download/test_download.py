import logging
import random
import resource
import shutil
import signal
import subprocess
import threading
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from perf_assets.cli import interrupts, main
from perf_assets.cli.commands import download as download_command
from perf_assets.traces import buckets
from perf_assets_tests.support import COMMAND, wait_for
from perf_assets_tests.traces.cells import SCHEDULE, event, trace, write, write_tables

pytestmark = pytest.mark.slow

BUCKET = "clusterdata_2019_a"
MACHINES = "machine_events-000000000000.parquet.gz"
EVENTS = [f"instance_events-00000000000{number}.parquet.gz" for number in range(2)]
USAGE = [f"instance_usage-00000000000{number}.parquet.gz" for number in range(7)]
JOBS = "collection_events-000000000000.parquet.gz"
JSON = [f"{table}-000000000000.json.gz" for table in ("machine_events", "instance_events", "instance_usage")]
MIB = 1 << 20


def content(name, size=1000):
    return random.Random(name).randbytes(size)


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".listing.json")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def whole(*names):
    return {name: content(name) for name in names}


@pytest.fixture(autouse=True)
def cell_a(storage):
    storage.put(BUCKET, whole(MACHINES, *EVENTS, *USAGE, JOBS, *JSON))


@pytest.fixture
def folder(data):
    return data / "traces" / "a"


@pytest.fixture
def download(monkeypatch):
    """Runs the command in this process, which keeps its own signal and log handlers."""
    monkeypatch.setattr(interrupts, "raised", nullcontext)
    monkeypatch.setattr(logging.getLogger("perf_assets"), "handlers", [])

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, ["download", *arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def large(storage):
    """The first usage shard, made large enough to arrive in several pieces."""
    storage.put(BUCKET, {USAGE[0]: (body := content(USAGE[0], 8 * MIB))})
    return body


def test_fetches_the_parquet_shards_of_figure_8s_tables_from_every_page(cli, folder):
    done = cli("download", "A")
    assert files_in(folder) == whole(MACHINES, *EVENTS, *USAGE)
    assert done.stdout.splitlines()[4].split() == ["instance_usage", "7", "7", "7.0", "kB", "7.0", "kB"]
    assert "10.0 kB to fetch" in done.stdout
    assert "10/10" in done.stderr


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--shards", "1, 4-5"], [MACHINES, EVENTS[1], USAGE[1], USAGE[4], USAGE[5]]),
        (["--table", "collection_events", "--table", "machine_events"], [JOBS, MACHINES]),
        (["--file-format", "json"], JSON),
    ],
)
def test_fetches_only_what_was_chosen(download, folder, options, expected):
    download("a", *options)
    assert files_in(folder) == whole(*expected)


def test_the_2011_trace_keeps_its_table_folders(download, storage, data):
    wanted = [
        "machine_events/part-00000-of-00001.csv.gz",
        "task_events/part-00001-of-00500.csv.gz",
        "task_usage/part-00001-of-00500.csv.gz",
    ]
    storage.put("clusterdata-2011-2", whole(*wanted, "task_usage/part-00000-of-00500.csv.gz", "schema.csv"))
    download("2011", "--shards", "1")
    assert files_in(data / "traces" / "2011") == whole(*wanted)


def test_a_dry_run_writes_nothing(download, storage, data):
    assert "10.0 kB to fetch" in download("a", "--dry-run")
    assert storage.reads == []
    assert not data.exists()


def test_a_second_run_fetches_only_what_is_new(download, storage):
    download("a", "--shards", "0-5")
    storage.reads.clear()
    assert "1.0 kB to fetch" in download("a")
    assert storage.reads == [(USAGE[6], "bytes=0-999")]


def test_shards_are_fetched_side_by_side(download, storage):
    all_asked = threading.Barrier(4)
    for name in USAGE[:4]:
        storage.faults[name] = [all_asked]
    download("a", "--parallel", "4")
    assert not all_asked.broken


def test_what_does_not_fit_is_refused_before_it_starts(download, storage, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=9999))
    assert "does not fit" in download("a", "--yes", status=2)
    assert storage.reads == []


def test_a_large_download_needs_a_yes(download, storage, monkeypatch):
    monkeypatch.setattr(download_command, "ASK_ABOVE_BYTES", 9999)
    assert "Add --yes" in download("a", status=2)
    assert storage.reads == []


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_download_stays_hidden_and_goes_on_from_there(download, storage, folder, large, ending):
    storage.faults[USAGE[0]] = ["hang"]
    options = ["a", "--table", "instance_usage", "--shards", "0"]
    partial = folder / f".{USAGE[0]}.part"
    with subprocess.Popen([*COMMAND, "download", *options], stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: partial.exists() and partial.stat().st_size >= 2 * MIB, "a part of the shard")
        process.send_signal(ending)
        assert "Traceback" not in process.communicate(timeout=20)[1]
    [(name, received)] = files_in(folder).items()
    assert name == partial.name
    download(*options)
    assert storage.reads[-1] == (USAGE[0], f"bytes={len(received)}-{8 * MIB - 1}")
    assert files_in(folder) == {USAGE[0]: large}


@pytest.mark.parametrize(
    "faults",
    [[503, 429], [408], ["cut", "cut", 500, "cut"], ["corrupt"], ["cut", "corrupt"], ["hang"]],
    ids=str,
)
def test_passing_faults_are_overcome(download, storage, folder, large, faults, monkeypatch):
    monkeypatch.setattr(buckets, "SILENCE_S", 2 if "hang" in faults else 30)
    storage.faults[USAGE[0]], storage.faults["list"] = list(faults), [503]
    download("a", "--table", "instance_usage", "--shards", "0")
    assert storage.faults[USAGE[0]] == []
    assert files_in(folder) == {USAGE[0]: large}


@pytest.mark.parametrize("left", [content(MACHINES), b"stale", bytes(5000)], ids=["whole", "wrong", "too long"])
def test_whatever_an_earlier_download_left_ends_as_the_right_file(download, folder, left):
    folder.mkdir(parents=True)
    (folder / f".{MACHINES}.part").write_bytes(left)
    download("a", "--table", "machine_events")
    assert files_in(folder) == whole(MACHINES)


@pytest.mark.parametrize(("faults", "cause"), [(["corrupt", "corrupt"], "wrong checksum"), ([404], "does not exist")])
def test_a_bad_shard_is_named_and_the_rest_arrive(download, storage, folder, faults, cause):
    storage.faults[EVENTS[0]] = faults
    message = download("a", status=3).splitlines()[-1]
    assert message.startswith(f"gs://{BUCKET}/{EVENTS[0]}")
    assert cause in message
    assert {path.name for path in folder.glob("[!.]*")} == {MACHINES, EVENTS[1], *USAGE}


def test_a_server_that_keeps_failing_ends_the_download(download, storage):
    storage.faults[MACHINES] = [503] * 5
    assert "(status 503). Check the network and any proxy. What arrived is kept" in download("a", status=3)


def test_a_server_that_is_gone_is_reported_in_plain_words(download, storage):
    storage.shutdown()
    storage.server_close()
    assert "Connection refused)." in download("a", status=3)


def test_the_listing_is_given_up_sooner_than_a_shard(download, storage):
    storage.faults["list"] = [503] * 7
    assert "Check the network" in download("a", "--table", "machine_events", status=3)
    assert storage.faults["list"] == [503] * 3


def test_a_disk_that_fills_up_keeps_what_arrived(cli, folder, large):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB))

    assert f"{USAGE[0]}: File too large" in cli("download", "a", status=3, preexec_fn=limit_files).stderr
    assert (folder / f".{USAGE[0]}.part").read_bytes() == large[:MIB]


def test_gzip_is_accepted_so_that_google_does_not_unpack_a_file_stored_with_that_encoding(download, storage):
    download("a", "--table", "machine_events", "--file-format", "json")
    assert [headers["Accept-Encoding"] for headers in storage.headers if headers["Range"]] == ["gzip"]


def test_a_mirror_without_googles_checksums_is_checked_by_md5(download, storage, folder):
    storage.crc32c.clear()
    storage.faults[MACHINES] = ["corrupt"]
    download("a", "--table", "machine_events")
    assert (files_in(folder), len(storage.reads)) == (whole(MACHINES), 2)


def test_a_figure_from_the_first_shards_is_partial(download, storage, store, tmp_path):
    cell = write_tables(tmp_path / "b", "parquet.gz")
    write(cell / EVENTS[1], [event(1, SCHEDULE, task=1)])
    storage.put("clusterdata_2019_b", files_in(cell))
    download("b", "--shards", "0")
    coverage = trace(store, store.layout.traces / "b")[1].coverage
    assert (coverage.partial, coverage.shards_missing) == (True, 1)
    download("b")
    assert not trace(store, store.layout.traces / "b")[1].coverage.partial


def test_names_that_are_not_shards_are_passed_over(download, storage, data):
    storage.put(BUCKET, whole("machine_events-/000000000001.parquet.gz", f"{MACHINES}.old"))
    download("a", "--table", "machine_events")
    assert files_in(data / "traces") == {f"a/{MACHINES}": content(MACHINES)}


def test_one_table_is_never_held_in_two_formats(download, folder):
    download("a", "--file-format", "json")
    assert "Go on with --file-format json" in download("a", status=2)
    assert files_in(folder) == whole(*JSON)


@pytest.mark.parametrize(("mine", "options"), [(b"my own", []), (bytes(1000), ["--verify"])], ids=["size", "content"])
def test_another_file_under_a_shards_name_is_reported_and_left_alone(download, folder, mine, options):
    folder.mkdir(parents=True)
    (folder / MACHINES).write_bytes(mine)
    assert download("a", *options, status=2).endswith(f"again:\n  {MACHINES}\n")
    assert files_in(folder) == {MACHINES: mine}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["../z"], "The 2019 cells are a to h"),
        (["a", "--table", "task_usage"], "Choose from: machine_events, instance_events"),
        (["a", "--shards", "9-3"], "as in 0-9,15"),
        (["a", "--shards", ""], "as in 0-9,15"),
        (["a", "--shards", "50-99999999999"], "instance_events has 0-1, instance_usage has 0-6"),
        (["2011", "--file-format", "parquet"], "published as csv"),
    ],
)
def test_a_wrong_choice_says_what_is_possible(download, arguments, message):
    assert message in download(*arguments, status=2)


@pytest.mark.parametrize(
    ("cell", "faults", "message"),
    [("b", [404], "does not exist"), ("a", [403], "denies access"), ("a", ["login page"], "any proxy")],
)
def test_a_refused_listing_gives_the_reason(download, storage, cell, faults, message):
    storage.faults["list"] = faults
    assert message in download(cell, status=3)

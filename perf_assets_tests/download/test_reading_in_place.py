"""`trace` on gs:// and s3:// URLs."""

import json
import random
import re
import shlex

import pytest

from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.traces import buckets
from perf_assets.traces.sources import Sources
from perf_assets_tests.download.servers import KEYS
from perf_assets_tests.support import ROOT
from perf_assets_tests.traces.cells import COUNTS, SCHEDULE, event, trace, usage, write, write_tables

pytestmark = pytest.mark.slow

EVENTS = "instance_events-000000000000.json.gz"


def objects(folder, prefix=""):
    return {prefix + path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_manuals_walk_through_gives_a_partial_figure_from_googles_parquet_shards(
    cli, storage, store, tmp_path, monkeypatch
):
    folder = write_tables(write_tables(tmp_path / "cell"), "parquet.gz")
    for number in range(1, 6):
        write(folder / f"instance_events-{number:012d}.parquet.gz", [event(1, SCHEDULE, task=number, machine=2)])
    storage.put("clusterdata_2019_a", objects(folder))
    monkeypatch.chdir(tmp_path)
    lines = re.search(r"```sh\n(.*?)```", (ROOT / "docs/traces.md").read_text(), re.DOTALL)[1].splitlines()
    printed = [cli(*shlex.split(line, comments=True)[1:]).stdout for line in lines]

    assert "cell a\n  PARTIAL. Shards read: instance_events 4 (missing 4\N{EN DASH}5);" in printed[0]
    assert {name.partition("-")[2] for name, _ in storage.reads} == {f"{n:012d}.parquet.gz" for n in range(4)}
    assert "gs://clusterdata_2019_a/instance_usage-000000000000.parquet.gz" in printed[3]
    requests = json.loads((tmp_path / "a_figure8.json").read_text())["rcpu"]
    assert (requests["-1"], requests["6"]) == ([0, 3, 0, 0], [0, 0, 0, 1])
    assert not store.layout.traces.exists()
    assert store.query("FROM trace_files") == []
    assert not any("Authorization" in headers for headers in storage.headers)


def test_the_rest_of_a_cell_is_fetched_without_its_first_shards(storage, store, tmp_path):
    write(write_tables(tmp_path / "cell") / "instance_events-000000000001.json.gz", [event(1, SCHEDULE, task=1)])
    storage.put("borg", objects(tmp_path / "cell"))
    assert trace(store, "gs://borg", shards="0")[1].coverage.partial
    storage.reads.clear()
    assert not trace(store, "gs://borg")[1].coverage.partial
    assert {name for name, _ in storage.reads} == {"instance_events-000000000001.json.gz"}


@pytest.mark.parametrize("suffix", ["json.gz", "csv", "parquet"])
def test_an_object_is_fetched_again_only_when_it_has_changed(storage, store, tmp_path, suffix):
    storage.put("borg", objects(write_tables(tmp_path / "cell", suffix), "my cells/d/"))
    assert list(Sources(store.root, ["s3://borg/my cells"]).cells) == ["d"]
    assert trace(store, "s3://borg/my cells/d/")[1].counts == COUNTS
    storage.reads.clear()
    trace(store, "s3://borg/my cells/d", edges={"request": [0.5]})
    assert storage.reads == []

    changed = write(tmp_path / "new" / f"instance_events-000000000000.{suffix}", [event(1, SCHEDULE)] * 3)
    storage.put("borg", objects(changed.parent, "my cells/d/"))
    assert trace(store, f"s3://borg/my cells/d/{changed.name}")[1].coverage.observations == 3


def test_of_parquet_only_the_kept_columns_are_fetched(storage, store, tmp_path):
    draw = random.Random(0).random
    rows = [
        usage(0, 300, task=n, cpu=draw(), tail_cpu_usage_distribution=[draw() for _ in range(9)]) for n in range(20_000)
    ]
    shard = write(tmp_path / "cell" / "instance_usage-000000000000.parquet", rows)
    storage.put("borg", objects(shard.parent))
    assert trace(store, "s3://borg")[0][shard.name].row_count == 20_000
    # The task and its CPU are 2 of 11 columns that do not compress.
    assert storage.sent_bytes < 0.3 * shard.stat().st_size


def test_a_broken_connection_resumes_where_it_broke(storage, store, tmp_path):
    folder = write_tables(tmp_path / "cell")
    storage.put("borg", objects(folder))
    storage.faults[EVENTS] = ["cut", 503, "cut"]
    assert trace(store, "s3://borg")[1].counts == COUNTS
    size = (folder / EVENTS).stat().st_size
    assert [span for name, span in storage.reads if name == EVENTS][1] == f"bytes={size // 2}-{size - 1}"


def test_a_server_that_keeps_failing_ends_the_run_and_blames_no_shard(storage, store, tmp_path):
    storage.put("borg", objects(write_tables(tmp_path / "cell", "parquet")))
    storage.faults["machine_events-000000000000.parquet"] = [503] * 20
    with pytest.raises(RunFailedError, match=r"s3://borg/machine_events-0+\.parquet: .* failed \(status 503\)"):
        trace(store, "s3://borg")
    assert store.publications() == set()


def test_an_object_that_is_replaced_while_it_is_read_is_not_mixed_with_the_new_one(storage):
    storage.put("borg", {EVENTS: b"old"})
    [listed] = (bucket := buckets.Bucket("s3", "borg")).objects()
    storage.put("borg", {EVENTS: b"new"})
    with pytest.raises(BadInputError, match="was replaced while it was read"):
        list(bucket.chunks(listed, 0, 3))


def test_a_deleted_object_keeps_its_rows_until_it_is_pruned(storage, store, tmp_path):
    name = storage.put("borg", objects(write_tables(tmp_path / "cell")))
    trace(store, "s3://borg")
    storage.client.remove_object(name, EVENTS)
    files, figure = trace(store, "s3://borg")
    assert (files[EVENTS].missing, figure.counts) == (True, COUNTS)
    assert trace(store, "s3://borg", prune=True)[1].coverage.observations == 0


def test_a_private_bucket_needs_keys_and_nobody_is_asked_for_them(storage, store, tmp_path, monkeypatch):
    name = storage.put("borg", objects(write_tables(tmp_path / "cell")), public=False)
    with pytest.raises(BadInputError, match="A private bucket needs AWS_ACCESS_KEY_ID"):
        trace(store, f"s3://{name}")
    # The proxy is the metadata endpoint too, and was asked only for the listing.
    assert len(storage.headers) == 1

    for variable, value in KEYS.items():
        monkeypatch.setenv(variable, value)
    assert trace(store, f"s3://{name}")[1].counts == COUNTS
    stored = b"".join(path.read_bytes() for path in store.root.rglob("*") if path.is_file())
    assert KEYS["AWS_SECRET_ACCESS_KEY"].encode() not in stored


def test_a_public_bucket_is_read_whatever_googles_own_tools_have_stored(storage, store, tmp_path, monkeypatch):
    storage.put("clusterdata_2019_a", objects(write_tables(tmp_path / "cell")))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(write(tmp_path / "key.txt", "expired")))
    assert trace(store, "gs://clusterdata_2019_a")[1].counts == COUNTS


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("s3://borg/typo", "s3://borg/typo does not exist"),
        ("https://me:secret@example.invalid/a?token=1", "^https://example.invalid/a is not a bucket"),
    ],
)
def test_a_wrong_url_is_explained(storage, store, url, message):
    storage.put("borg", {EVENTS: b""})
    with pytest.raises(BadInputError, match=message):
        trace(store, url)

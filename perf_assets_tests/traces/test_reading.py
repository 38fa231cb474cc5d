"""Files as people have them, sound and broken."""

import gzip
import io
import json
import os
import random
import subprocess
import sys
from contextlib import suppress

import pytest

from perf_assets.traces.files import CellFolder, TraceFile
from perf_assets.traces.kinds import KINDS
from perf_assets.traces.reading import parsers
from perf_assets.traces.reading.layout import ALLOC_FIELDS, Layout
from perf_assets.traces.reading.shards import read_shard
from perf_assets.traces.reading.source import UnreadableShardError
from perf_assets.traces.views import create_views
from perf_assets_tests.traces.cells import (
    COUNTS,
    SCHEDULE,
    TABLES,
    as_google,
    csv_text,
    event,
    json_text,
    trace,
    write,
    write_tables,
)

EVENTS, USAGE = TABLES["instance_events"], TABLES["instance_usage"]


def read(path):
    return read_shard(CellFolder(path.parent / "data", "x"), TraceFile("x", str(path)))


def parsed_rows(store, kind):
    with store.connect() as connection:
        create_views(
            connection, store.root, query := f"SELECT {', '.join(KINDS[kind].fields)} FROM {kind} ORDER BY ALL"
        )
        return connection.execute(query).fetchall()


@pytest.mark.parametrize("suffix", ["json.gz", "json", "parquet.gz", "parquet", "csv", "csv.gz"])
def test_every_format_gives_the_same_figure(store, tmp_path, suffix):
    files, figure = trace(store, write_tables(tmp_path / "cell", suffix))
    assert figure.counts == COUNTS
    assert not figure.coverage.partial
    assert [(file.kind, file.row_count) for file in files.values()] == [
        (name, len(rows)) for name, rows in TABLES.items()
    ]


SAVED_AS = {
    "csv with semicolons and decimal commas": lambda rows: csv_text(rows, ";").replace("0.", "0,"),
    "csv with tabs": lambda rows: csv_text(rows, "\t"),
    "csv from Windows": lambda rows: "\ufeff" + csv_text(rows).replace("\n", "\r\n"),
    "csv with a title and empty rows": lambda rows: "Cell x, May\n\n" + csv_text(rows) + "\n,,,\n" + "," * 8 + "\n",
    "csv in capitals": lambda rows: csv_text(rows).upper(),
    "csv with spaces": lambda rows: csv_text(rows, ";").replace(";", "; "),
    "csv from pandas": lambda rows: csv_text(rows).replace(",1,", ",1.0,"),
    "csv without a last line break": lambda rows: csv_text(rows).rstrip(),
    "json from Windows": lambda rows: "\ufeff" + json_text(rows).replace("\n", "\r\n\r\n"),
    "json with bare numbers and nulls": lambda rows: "\n".join(map(json.dumps, rows)),
    "json as one array": lambda rows: json.dumps(rows),
    "json from BigQuery's console": lambda rows: json.dumps(list(map(as_google, rows)), indent=1),
    "json with keys and braces in other fields": lambda rows: json_text(
        {"note": {"time": 1, "cpus": [{"memory": 2}]}, "cpus": 9} | row | {"user": '}{"time":"0"\\'} for row in rows
    ),
    "json with sorted keys": lambda rows: json_text(dict(sorted(row.items())) for row in rows),
    "json with the peak first": lambda rows: json_text({"maximum_usage": {"cpus": 0.9}} | row for row in rows),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_rows(tmp_path, form):
    for name, rows in TABLES.items():
        saved = read(write(tmp_path / f"{name}.{form.split()[0]}", SAVED_AS[form](rows)))
        clean = read(write(tmp_path / f"{name}.parquet", rows))
        assert (saved.status, saved.row_count, saved.rows_hash) == ("read", len(rows), clean.rows_hash)


@pytest.mark.parametrize("end", ["\n", ",\n"])
def test_the_original_scripts_tree_is_read(store, tmp_path, end):
    write(tmp_path / "t/instance_events/a/a_instance_events000000000000.json.gz", EVENTS)
    row = "0,300000000,168846390496,0,1,0,-1,0,0.25,0.5" + ",0.9" * 28
    write(tmp_path / "t/instance_usage/a/a_instance_usage000000000000.csv.gz", row + end)
    write(tmp_path / "t/machine_events/a_machine_events.csv", TABLES["machine_events"])
    assert trace(store, tmp_path / "t")[1].counts == COUNTS


@pytest.mark.parametrize("usage_columns", [19, 20])
def test_the_2011_trace_is_read_with_its_own_codes(store, tmp_path, usage_columns):
    events = "1,,7,0,,0,u,2,9,,,,0\n2,,7,0,1,1,u,2,9,0.125,0.03125,9.6e-05,0\n9,,7,0,1,4,u,2,9,,,,0\n"
    write(tmp_path / "t/task_events/part-00000-of-00001.csv.gz", events)
    write(tmp_path / "t/task_usage/part-00000-of-00001.csv.gz", "0,300,7,0,1,0.25,0.5" + ",0" * (usage_columns - 7))
    write(tmp_path / "t/machine_events/part-00000-of-00001.csv.gz", "0,1,0,p,0.5,0.5\n1,1,1,p,0.1,0.1\n")
    for other in ("task_constraints/part-00000-of-00500.csv.gz", "schema.csv", "README", "machine_attributes-0.json"):
        write(tmp_path / "t" / other, "passed over")
    _, figure = trace(store, tmp_path / "t")
    assert (figure.counts, figure.coverage.year, figure.coverage.partial) == (COUNTS, 2011, False)


def test_unplaced_events_are_kept_with_their_fields(store, tmp_path):
    events = [event(5, 0, machine=None, priority=200, scheduling_class=3, alloc_instance_index=-1)]
    trace(store, write_tables(tmp_path / "cell", instance_events=events))
    assert parsed_rows(store, "instance_events") == [(5, 0, 168846390496, 0, None, 0, -1, 0, 200, 3, 0.01, 0.01)]


def test_job_events_of_both_years_are_read_with_the_codes_of_2019(store, tmp_path):
    job = {"time": 5, "type": 6, "collection_id": 7, "scheduling_class": 1, "collection_type": 0, "priority": 103}
    more = {"user": "a=", "parent_collection_id": 3, "start_after_collection_ids": ["1"], "vertical_scaling": 2}
    trace(store, write(tmp_path / "collection_events-000000000000.json.gz", [job | more]), cell="new")
    trace(store, write(tmp_path / "job_events/part-00000-of-00001.csv.gz", "9,,8,4,user=,3,name=,logical=\n"))
    assert parsed_rows(store, "collection_events") == [
        (5, 6, 7, 0, 103, 1, 3, None, 2),
        (9, 6, 8, None, None, 3, None, None, None),
    ]


@pytest.mark.parametrize("suffix", ["json", "csv", "parquet"])
def test_an_export_without_the_alloc_columns_says_so(store, tmp_path, suffix):
    events = [{name: value for name, value in row.items() if name not in ALLOC_FIELDS} for row in EVENTS]
    assert not trace(store, write_tables(tmp_path / "whole", suffix), cell="whole")[1].coverage.allocs_as_tasks
    assert trace(store, write_tables(tmp_path / "cell", suffix, instance_events=events))[1].coverage.allocs_as_tasks


def test_rows_beyond_one_batch_and_very_long_values_come_out_whole(tmp_path):
    rows = [event(time, SCHEDULE, machine=time % 3 or None) for time in range(40_000)]
    padded = json_text(rows).replace('"type":"3"', f'"type":"3{" " * 1_500_000}"', 6)
    hashes = {
        read(write(tmp_path / f"instance_events.{form}", text)).rows_hash
        for form, text in (("json", padded), ("parquet", rows))
    }
    assert len(hashes - {None}) == len(hashes) == 1


def scanned(line):
    try:
        [batch] = parsers.parse(io.BytesIO(line), Layout(KINDS["instance_usage"], "json", 1))
    except UnreadableShardError:
        return None
    return batch.to_pylist()


def test_a_line_cut_anywhere_is_refused_also_where_the_next_runs_into_it():
    line = json_text(USAGE).strip().encode()
    assert scanned(line)[0]["memory"] == "0.5"
    cuts = [line[:length] for length in range(1, len(line))]
    assert [cut for cut in cuts if scanned(cut) or scanned(cut + line)] == []


def test_a_changed_line_is_refused_or_read_as_the_json_module_reads_it():
    line, rng, compared = json.dumps(USAGE[0]).encode(), random.Random(0), 0
    for _ in range(1500):
        at = rng.randrange(len(line))
        changed = line[:at] + bytes(rng.choices(b' "\\{}[],:1x', k=rng.randrange(3))) + line[at + rng.randrange(3) :]
        rows = scanned(changed)
        with suppress(ValueError):
            row = json.loads(changed, parse_int=str, parse_float=str)
            flat = row | row.get("average_usage", {}) | {"cpu": row.get("average_usage", {}).get("cpus")}
            wanted = {name: flat.get(name) for name in KINDS["instance_usage"].fields}
            # An object or a list stays text, which its type then refuses.
            assert rows == [{name: str(value) if value in ({}, []) else value for name, value in wanted.items()}], (
                changed
            )
            compared += 1
    assert compared > 300


def test_googles_own_rows_are_read(store, shared):
    files, _ = trace(store, shared / "data/traces/google-2019-rows")
    assert [(file.status, file.row_count) for file in files.values()] == [("read", 1), ("read", 1)]


MANY = json_text(event(time, SCHEDULE, task=time) for time in range(9000))
PACKED = gzip.compress(MANY.encode())
BROKEN = {
    "the gzip stream ends early": ("instance_events-1.json.gz", PACKED[:-200]),
    "the gzip stream is corrupt": ("instance_events-1.json.gz", PACKED[:-6] + b"\0" * 6),
    "line 9,000 is not a whole JSON object": ("instance_events-1.json", MANY[:-20].encode()),
    "line 1 is not a whole JSON object": ("instance_usage-1.json", json_text(USAGE)[:-9].encode() + b"\n"),
    "it is empty": ("instance_events-1.json.gz", b""),
    "has no end": ("instance_events-1.parquet.gz", b"PAR1" + b"\0" * 100),
    "it is corrupt": ("instance_events-1.parquet", b"PAR1" + b"\xff" * 100 + b"PAR1"),
    "the Parquet file is corrupt": ("instance_events-1.parquet", b"PAR1" + b"\xff" * 100 + b"\x50\0\0\0PAR1"),
    "Google's JSON nests": ("instance_events-1.json", b'{"time":1,"type":3,"resource_request.cpus":0.1}'),
    "neither Parquet nor UTF-8": ("instance_events-1.json", MANY.encode("utf-16")),
    "a spreadsheet has rounded it": ("instance_events-1.json", MANY.replace("168846390496", "1.68846E+11").encode()),
    "collection_id holds 1.68846E+11": (
        "instance_events-1.json",
        MANY.replace('"168846390496"', "1.68846E+11").encode(),
    ),
    "instance_index holds '2147483648'": ("instance_events-1.json", json_text([event(1, SCHEDULE, 2**31)]).encode()),
    "line 2 is not": ("instance_usage-1.json", (json_text(USAGE) + json_text(USAGE)[:-9] + json_text(USAGE)).encode()),
    "line 3 is not": ("instance_usage-1.json", ("\n\n" + json_text(USAGE * 2).replace("\n", "")).encode()),
    "not a whole JSON array": ("instance_events-1.json", json.dumps(EVENTS, indent=1)[:-9].encode()),
    "resource_request.cpus holds '[0.5]'": (
        "instance_events-1.json",
        json_text([event(1, SCHEDULE, resource_request=[0.5])]).encode(),
    ),
    "it is corrupt: Invalid UTF8": ("instance_events-1.json", json_text(EVENTS).encode().replace(b"168", b"\xfc")),
    "type holds 'SCHEDULE'": ("instance_events-1.json", json_text([event(1, "SCHEDULE")]).encode()),
    "much": ("instance_events-1.json", json_text([event(1, SCHEDULE, cpu="much")]).encode()),
    "should be a fraction": ("instance_events-1.json", json_text([event(1, SCHEDULE, memory=8e9)]).encode()),
    "does not hold instance_events": ("instance_events-1.json", json_text(USAGE).encode()),
    "lacks the column machine_id": ("instance_events-1.csv", csv_text(EVENTS).replace("machine_id", "host").encode()),
    "Kaggle sample": ("borg_traces_data.csv", b",time,instance_events_type,collection_id\n0,0,2,5\n"),
    "no rows of 13 columns": ("task_events/part-00000-of-00500.csv", b"1,2,3\n"),
    "a line is longer": ("instance_events-1.json.gz", gzip.compress(b'{"time":"' + b"1" * (9 << 20))),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_bad_file_fails_with_its_cause(tmp_path, cause):
    name, content = BROKEN[cause]
    (bad := tmp_path / name).parent.mkdir(exist_ok=True)
    bad.write_bytes(content)
    file = read(bad)
    assert file.status == "failed"
    assert cause in file.error
    assert not list(tmp_path.glob("**/parsed/x/*"))


def test_the_rest_are_read_beside_a_bad_file(store, tmp_path):
    (bad := write_tables(tmp_path / "cell") / "instance_events-1.json.gz").write_bytes(PACKED[:-200])
    files, figure = trace(store, bad.parent)
    assert files[bad.name].status == "failed"
    assert figure.counts == COUNTS
    assert figure.coverage.partial


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("168846390496", "1.68846E+11", "spreadsheet"), (",0.125,", ",", "columns")]
)
def test_a_mangled_csv_is_refused(tmp_path, old, new, cause):
    assert cause in read(write(tmp_path / "instance_events.csv", csv_text(EVENTS).replace(old, new))).error


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_broken_row_that_is_not_utf8_prints_no_traceback(tmp_path):
    (shard := tmp_path / "instance_events.csv").write_bytes(csv_text(EVENTS).encode() + b"gepr\xfcft\n")
    assert "columns" in read(shard).error


def test_the_real_kaggle_sample_is_refused(store, shared):
    assert "Kaggle sample" in trace(store, shared / "data/traces/kaggle")[0]["borg_traces_data.csv"].error


def test_files_past_the_limits_are_refused_within_little_memory(store, tmp_path):
    folder = write_tables(tmp_path / "cell")
    (folder / "instance_usage-1.json.gz").write_bytes(gzip.compress((b" " * 999 + b"\n") * 10_000) * 2000)
    (folder / "instance_usage-2.json.gz").write_bytes(gzip.compress(b"{" * (10 << 20)) * 2000)
    (folder / "instance_usage-3.json").write_bytes(b'{"a":' + b"[" * 1_000_000 + b"\n")
    script = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30));"
        "from perf_assets.catalog import open_store; from perf_assets_tests.traces.cells import trace;"
        "trace(open_store(), sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", script, folder], check=True, timeout=120)
    errors = [
        row["error"] for row in store.query("SELECT error FROM trace_files WHERE status = 'failed' ORDER BY path")
    ]
    for error, cause in zip(errors, ["unpacks to over 200 times", "a line is longer", "line 1 is not"], strict=True):
        assert cause in error


@pytest.mark.parametrize("in_place", [True, False])
def test_a_file_replaced_while_it_is_read_is_read_again(store, tmp_path, monkeypatch, in_place):
    folder = write_tables(tmp_path / "cell", instance_events=[event(1, SCHEDULE, cpu=0.001)])
    shard, parse, replacements = folder / "instance_events-000000000000.json.gz", parsers.parse, [EVENTS]

    def parse_then_replace(file, layout):
        yield from parse(file, layout)
        if layout.kind.name == "instance_events" and replacements:
            os.rename(write(shard if in_place else tmp_path / "new.json.gz", replacements.pop()), shard)  # noqa: PTH104

    monkeypatch.setattr(parsers, "parse", parse_then_replace)
    assert trace(store, folder)[1].counts == COUNTS

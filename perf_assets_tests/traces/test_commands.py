"""`trace`, `forget cell`, `lineage` and `export figure8`, as typed."""

import json
import os
import shutil
from xml.etree import ElementTree

import dagster as dg
import duckdb
import pytest
import xxhash

from perf_assets.defs.instance import open_instance
from perf_assets_tests.traces.cells import TABLES, write, write_tables

pytestmark = pytest.mark.slow


def test_from_shards_to_table_chart_lineage_and_export(cli, store, tmp_path, monkeypatch):
    folder = write_tables(tmp_path / "clusterdata_2019_a")
    assert "cell a" in cli("trace", folder, "--request-edges", "0.1,0.2").stdout

    with duckdb.connect(store.database) as held:
        write(folder / "machine_events-000000000001.json.gz", TABLES["machine_events"] * 2)
        cli("trace", folder)
        rows = json.loads(cli("sql", "FROM figure8 JOIN lineage USING (publication_id)", "--format", "json").stdout)
        assert held.sql("SELECT sum(events) FROM figure8").fetchall() == [(6,)]

    hashes = {str(file): xxhash.xxh128(file.read_bytes()).hexdigest() for file in folder.iterdir()}
    assert {row["input"]: row["input_version"] for row in rows} == hashes
    assert json.loads(rows[0]["settings"])["edges"]["request"] == [0.1, 0.2]
    shown = cli("lineage", "figure8").stdout
    assert all(fact in shown for fact in [rows[0]["dagster_run_id"], rows[0]["code_version"], *hashes.values()])

    with open_instance(store) as instance:
        latest = instance.get_latest_materialization_event(dg.AssetKey("figure8"))
    assert latest.run_id == rows[0]["dagster_run_id"]
    assert latest.asset_materialization.metadata["dagster/row_count"].value == 6

    monkeypatch.chdir(tmp_path)
    cli("export", "figure8", "a")
    exported = json.loads((tmp_path / "a_figure8.json").read_text())
    assert list(exported) == ["rcpu", "rram", "rscpu", "rsram", "ucpu", "uram"]
    assert exported["rcpu"] == {"-1": None, "4": None, "5": None, "6": [0, 1, 0], "7": None, "8": None}
    assert exported["uram"]["6"] == [0, 0, 1, 0, 0, 0]
    assert "The cells are: a." in cli("export", "figure8", "b", status=2).stderr
    assert "all cells of 2019 (a)" in (store.root / "charts/figure8_all_cells/2019.html").read_text()

    unchanged = cli("trace", folder, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Cell a is up to date." in unchanged.stderr
    assert "1 observation" in unchanged.stdout
    imported = {line.rpartition("|")[2].strip() for line in unchanged.stderr.splitlines()}
    assert imported & {"duckdb", "dagster", "numba", "altair"} == {"duckdb"}
    (store.root / "charts/figure8/a.html").unlink()
    cli("trace", folder)
    assert (store.root / "charts/figure8/a.html").exists()


def test_only_a_prune_or_forget_removes_a_cell_and_then_from_everywhere(cli, store, tmp_path):
    folder = write_tables(tmp_path / "vanishing")
    cli("trace", folder)
    cli("report")
    assert "cell vanishing" in store.layout.report.read_text()
    shutil.rmtree(folder)
    assert "are kept" in cli("trace", folder, status=2).stderr
    assert "Add --yes" in cli("forget", "cell", "vanishing", status=2).stderr
    assert "The cells are: vanishing." in cli("forget", "cell", "b", "--yes", status=2).stderr
    assert store.query("SELECT observations FROM figure8_coverage") == [{"observations": 1}]

    assert "it was forgotten" in cli("trace", folder, "--prune").stdout
    with duckdb.connect(store.database, read_only=True) as database, open_instance(store) as instance:
        assert database.sql("FROM lineage WHERE partition = 'vanishing'").fetchall() == []
        assert instance.get_dynamic_partitions("cell") == []
    assert [*store.layout.charts.glob("*/*"), *store.layout.parsed.iterdir()] == []
    assert "vanishing" not in store.layout.report.read_text()


def test_a_bad_shard_gives_status_2_a_failed_check_and_a_partial_figure(cli, store, tmp_path):
    folder = write_tables(tmp_path / "a")
    (folder / "instance_usage-000000000001.json.gz").write_bytes(b"\x1f\x8b\x08")
    write(write_tables(tmp_path / "0 refused") / "instance_events-000000000000.json", TABLES["instance_events"][:1])
    done = cli("trace", folder, tmp_path / "0 refused", status=2)
    assert "Cell 0 refused was left as it was" in done.stderr
    assert "instance_usage-000000000001.json.gz: the gzip stream ends early" in done.stderr
    assert "PARTIAL" in (store.root / "charts/figure8/a.svg").read_text()
    with open_instance(store) as instance:
        check = instance.get_latest_asset_check_evaluation_record(
            dg.AssetCheckKey(dg.AssetKey("trace_files"), "all_readable")
        )
    assert check.status.value == "FAILED"


def test_a_cells_name_stays_text(cli, store, tmp_path):
    name = """=1+1/../'"*[a]</script><b>"""
    cli("trace", write_tables(tmp_path / "it's [a]*"), "--cell", name, "--machine-utilization")
    assert cli("sql", "SELECT DISTINCT cell FROM instance_events", "--format", "csv").stdout.startswith("cell\n\"'=1+1")
    assert store.query("SELECT DISTINCT cell FROM figure8_machine_utilization") == [{"cell": name}]
    [svg], [page] = ((store.root / "charts/figure8").glob(pattern) for pattern in ("*.svg", "*.html"))
    assert name in "".join(ElementTree.parse(svg).getroot().itertext())
    assert "</script>" not in page.read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "it's [a]*"]


def test_wrong_usage_is_explained(cli, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "no trace shards" in cli("trace", tmp_path / "empty", status=2).stderr
    assert "does not exist" in cli("trace", tmp_path / "nowhere", status=2).stderr
    assert "rising numbers" in cli("trace", "--request-edges", "0.2,0.1", status=2).stderr
    assert "cannot name a cell" in cli("trace", write_tables(tmp_path / "a"), "--cell", "a...", status=2).stderr
    assert "The tables are" in cli("lineage", "figure9", status=2).stderr
    assert "figure9 does not exist" in cli("sql", "FROM figure9", status=2).stderr
    assert "Nothing has been written" in cli("lineage", "figure8", "--cell", "caf\udce9", status=2).stderr
    assert "is empty" in cli("sql", "/* later */;", status=2).stderr
    assert "Two columns" in cli("sql", "SELECT 1 a, 2 a", "--format", "json", status=2).stderr

"""Reading shards from a notebook."""

import shutil
import unicodedata

import pytest

from perf_assets.errors import BadInputError
from perf_assets.notebook import Study
from perf_assets.traces.tables import FIGURE8_MACHINE_UTILIZATION
from perf_assets_tests.traces.cells import SCHEDULE, event, trace, write, write_tables


def test_a_cell_without_paths_gets_only_its_own_shards(store):
    write_tables(store.layout.traces / "a")
    write(store.layout.traces / "b" / "instance_events-000000000001.json", [event(1, SCHEDULE, task=1)])
    assert Study(store.root).read(cell="a") == ["a"]
    assert store.query("SELECT cell, observations FROM figure8_coverage") == [{"cell": "a", "observations": 1}]


def test_a_cell_has_one_name_in_any_unicode_form(store, tmp_path):
    study, composed = Study(store.root), "Z\N{LATIN SMALL LETTER U WITH DIAERESIS}rich"
    decomposed = unicodedata.normalize("NFD", composed)
    assert study.read(write_tables(tmp_path / decomposed)) == study.read(tmp_path, cell=decomposed) == [composed]
    assert set(study.table("figure8", decomposed).cell) == {composed}
    assert study.chart("figure8", decomposed).to_dict() == study.chart("figure8", composed).to_dict()


def test_new_shards_reach_both_figures_leave_no_old_chart_and_a_bad_one_is_named(store, tmp_path, caplog):
    trace(store, folder := write_tables(tmp_path / "x"), table=FIGURE8_MACHINE_UTILIZATION)
    chart = write(store.layout.charts / "figure8" / "x.svg", "<svg/>")
    write(folder / "instance_events-000000000001.json", [event(1, SCHEDULE, task=1)])
    write(folder / "instance_events-000000000002.json", "")
    Study(store.root).read(folder)
    for table in ("figure8_coverage", "figure8_machine_utilization_coverage"):
        assert store.query(f"SELECT observations FROM {table}") == [{"observations": 2}]
    assert not chart.exists()
    assert "instance_events-000000000002.json: it is empty" in caplog.text


def test_rows_that_turn_out_damaged_during_a_query_are_a_sentence(store, tmp_path):
    trace(store, folder := write_tables(tmp_path / "x"))
    shutil.rmtree(folder)
    for parsed in store.layout.parsed.glob("x/machine_events*"):
        content = parsed.read_bytes()
        parsed.write_bytes(bytes(byte ^ 1 for byte in content[:8]) + content[8:])
    with pytest.raises(BadInputError, match=r"^The parsed rows of .* are lost or damaged, .*Launchpad\)\.$"):
        Study(store.root).table("machine_events")

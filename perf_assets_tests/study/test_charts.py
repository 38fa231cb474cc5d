"""What charts show, and their forms for a paper."""

import re
from itertools import combinations
from xml.etree import ElementTree

import pytest

from perf_assets import charts
from perf_assets.errors import BadInputError
from perf_assets.notebook import Study
from perf_assets.study.drawings import cell_drawings, drawing
from perf_assets.study.own_charts import OwnDrawing
from perf_assets.traces.figures import Narrowing
from perf_assets.traces.plots import files
from perf_assets.traces.plots.layout import COLUMNS, Drawing
from perf_assets.traces.plots.panels import HourlyLines, Lines
from perf_assets.traces.plots.styles import FIRST, OUTCOME_STYLES, TIER_STYLES, Axis
from perf_assets_tests.study.cells import save_query
from perf_assets_tests.traces.cells import EVICT, FINISH, SCHEDULE, UPDATE, S, event, machine, write

HOSTILE = "<b>&'constructor"


def texts(svg):
    return ["".join(text.itertext()) for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def amounts(chart, label):
    """Those of the first panel, by bar and series."""
    return {(point["x"], point["series"]): point["y"] for point in chart.grids[label][0][0].points if point["y"]}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two cells of 2019, a sample of the first, and a cell of 2011."""
    folder = tmp_path_factory.mktemp("cells")
    production = [event(0, SCHEDULE, priority=200), event(700 * S, UPDATE, priority=200), event(800 * S, FINISH)]
    free = [event(700 * S, SCHEDULE, task=1, priority=0), event(900 * S, EVICT, task=1)]
    for cell, shards in {"a": [production, free], "sample": [free], HOSTILE: [free[:1]]}.items():
        for number, events in enumerate(shards):
            write(folder / cell / f"instance_events-{number:012d}.json", events)
    write(folder / "a" / "machine_events-000000000000.json", [machine()])
    write(folder / "old" / "task_events" / "part-00000-of-00001.csv", "700000000,,5,0,1,1,u,0,4,0.1,0.1,0.1,0\n")
    study = Study(folder / "data")
    for cell in ("a", "sample", HOSTILE, "old"):
        study.read(folder / cell, cell=cell)
    study.update(None, "attempt_outcomes")
    return study


def test_a_year_is_its_cells_together_without_a_sample_of_one(study):
    chart = drawing(study.store, "attempt_outcomes", ["2011", "2019"])
    assert amounts(chart, "2011") == {("batch", "NONE"): 1}
    assert amounts(chart, "2019") == {("free", "EVICT"): 1, ("free", "NONE"): 1, ("production", "FINISH"): 1}
    assert "Cell sample is left out: it shares a shard" in chart.caption
    narrowed = drawing(study.store, "figure8", ["2011", "2019"], Narrowing(["free", "batch"]))
    assert sum(amounts(narrowed, "2019").values()) == 2
    with pytest.raises(BadInputError, match="No real cell of 2011 has an observation in this slice"):
        drawing(study.store, "figure8", ["2011", "2019"], Narrowing(["free"]))


@pytest.mark.parametrize(
    ("narrowed", "finished", "evicted", "words"),
    [
        (Narrowing(["production"]), 2, 0, "(production tier)"),
        (Narrowing(without_time_zero=True), 1, 1, "(without time 0)"),
        (Narrowing(["production"], first_holds=True), 1, 0, "(production tier, first holds)"),
    ],
)
def test_figure_8_is_narrowed_and_says_so(study, narrowed, finished, evicted, words):
    chart = drawing(study.store, "figure8", ["a"], narrowed)
    counts = {series: count for (_, series), count in amounts(chart, "a").items()}
    assert (counts["FINISH"], counts.get("EVICT", 0)) == (finished, evicted)
    assert chart.title.endswith(words)
    assert drawing(study.store, "figure8", ["2019"], narrowed).title.endswith(words)


def test_a_plain_chart_leaves_its_title_and_coverage_to_the_caption(study):
    chart = drawing(study.store, "attempt_outcomes", ["a", HOSTILE]).only("a")
    assert f"How attempts end in a and {HOSTILE}" in texts(chart.svg())
    plain = texts(chart.svg(plain=True))
    assert f"{HOSTILE}: Attempts" in plain
    assert not [text for text in plain if "How attempts" in text or "Shards" in text]
    assert "Shards read: instance_events 2." in chart.caption


def test_what_a_cell_lacks_is_said_and_not_drawn(study):
    study.update("a")
    found = {chart.title: texts(chart.svg()) for _, chart in cell_drawings(study.store, "a")}
    assert len(found) == 10
    assert found["Load by the hour in a"].count("No usage") == found["Arrivals in a"].count("No job events") == 2
    assert study.table("arrivals", "a").jobs.isna().all()


def test_own_charts_get_each_cells_rows_and_a_bad_one_is_a_message(study):
    save_query(study.store, "last.sql", "SELECT 'at ' || max(time) AS words, today() AS day FROM instance_events")
    study.update(None, "last")
    with pytest.raises(BadInputError, match=r"Save a Vega-Lite file as .*last\.vl\.json"):
        study.chart("last")
    save_query(study.store, "last.vl.json", '{"mark": "text",')
    with pytest.raises(BadInputError, match=r"last\.vl\.json is no Vega-Lite file"):
        study.chart("last")
    save_query(study.store, "last.vl.json", '{"mark": "text", "encoding": {"text": {"field": "word"}}}')
    with pytest.raises(BadInputError, match="draws the field 'word', but the query's columns are cell, words, day"):
        study.chart("last")
    save_query(study.store, "last.vl.json", '{"mark": "text", "encoding": {"text": {"field": "words"}}}', "utf-8-sig")
    assert {"at 900000000", "at 700000000"} <= set(texts(charts.to_svg(study.chart("last", "a", "old"))))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["attempts_outcome"], {}, "There is no chart of 'attempts_outcome'. The tables are: figure8"),
        (["attempt_outcomes", "z"], {}, "Cell 'z' has no attempt_outcomes"),
        (["attempt_outcomes"], {"tiers": "free"}, "Only figure8 can be narrowed"),
        (["attempt_outcomes"], {"panels": "g"}, "There is no panel 'g'. The panels are a: Attempts"),
        (["figure8"], {"tiers": "prod"}, "There is no tier 'prod'"),
    ],
)
def test_a_wrong_request_names_the_choices(study, arguments, options, message):
    with pytest.raises(BadInputError, match=message):
        study.chart(*arguments, **options)


def test_a_chart_that_cannot_keep_to_a_column_says_so(tmp_path, caplog):
    faceted = {"mark": "point", "encoding": {"x": {"field": "n", "type": "quantitative"}, "column": {"field": "n"}}}
    files.write(OwnDrawing("", [], {}, {"a": [{"n": 1}, {"n": 2}]}, faceted), tmp_path / "wide.svg", COLUMNS[1])
    assert "points wide, not 240" in caplog.text


def svg_of(panel):
    return Drawing("", [], {"": [[panel]]}, {}).svg(plain=True)


@pytest.mark.parametrize("hours", [1, 2, 3])
def test_hours_have_whole_ticks(hours):
    points = [{"x": hour, "y": 0.5, "series": "jobs"} for hour in range(hours)]
    svg = svg_of(HourlyLines("", points, Axis("", whole=True), Axis("", percent=True), {"jobs": FIRST}))
    assert [text for text in texts(svg) if text[:1].isdigit() and "%" not in text] == [*map(str, range(hours + 1))]


def test_a_logarithmic_axis_over_one_value_has_one_tick():
    svg = svg_of(Lines("", [{"x": 1, "y": 10, "series": "jobs"}], *[Axis("", log=True)] * 2, {"jobs": FIRST}))
    assert [text for text in texts(svg) if text[:1].isdigit()] == ["1", "10"]


def test_a_line_is_not_drawn_through_hours_without_data():
    points = [{"x": hour, "y": 1, "series": "jobs"} for hour in (0, 1, 5)]
    svg = svg_of(HourlyLines("", points, Axis(""), Axis(""), {"jobs": FIRST}))
    assert len(re.findall('aria-roledescription="line mark"', svg)) == 2


@pytest.mark.parametrize("palette", [OUTCOME_STYLES, TIER_STYLES])
def test_the_series_of_a_palette_differ_in_grey(palette):
    def grey(colour):
        red, green, blue = bytes.fromhex(colour[1:])
        return 0.299 * red + 0.587 * green + 0.114 * blue

    assert min(abs(grey(a.colour) - grey(b.colour)) for a, b in combinations(palette.values(), 2)) > 28
    assert len({style.dash for style in palette.values()}) == len(palette)

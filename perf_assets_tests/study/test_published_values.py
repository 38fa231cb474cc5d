"""Values that others have published for Google's 2011 trace, and those of a reference that shares no code with ours."""

import pandas as pd
import pytest

from perf_assets.charts import to_svg
from perf_assets.study.analyses import ANALYSES
from perf_assets.study.drawings import drawing
from perf_assets.traces.plots.layout import COLUMNS, SCREEN, svg_width
from perf_assets_tests.study.cells import studied

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def study(shared, tmp_path_factory):
    return studied(tmp_path_factory.mktemp("data"), shared / "data/traces/google-2011-long", "long")


def test_jobs_per_hour_are_those_of_googles_paper(study):
    jobs = study.table("arrivals").jobs
    assert (len(jobs), round(jobs.mean(), 2), jobs.median()) == (697, 964.24, 885)


def test_hours_that_the_task_shards_do_not_reach_are_null(study):
    arrivals = study.table("arrivals").set_index("hour")
    assert list(arrivals.new_tasks.dropna().index) == list(arrivals.resubmitted_tasks.dropna().index) == list(range(15))


def test_machines_and_their_absences(study):
    shapes = study.table("machine_shapes")
    assert shapes.groupby("cpu").machines.sum().to_dict() == {0.25: 126, 0.5: 11_659, 1: 798}
    assert shapes.set_index(["cpu", "memory"]).machines[0.5, 0.4995] == 6732
    assert (shapes.absences.sum(), shapes.never_returned.sum()) == (8860, 97)
    assert shapes.away_hours.sum() / shapes.machine_hours.sum() == pytest.approx(0.004946197580885792, rel=1e-12)


def test_job_events(study):
    counts = study.sql("SELECT event, count(*) AS n FROM collection_events GROUP BY ALL").set_index("event").n
    assert counts[["SCHEDULE", "KILL", "EVICT"]].tolist() == [672_075, 272_341, 22]


@pytest.mark.parametrize(("table", "keys", "digits"), [("attempt_outcomes", 2, 3), ("task_slowdown", 1, 4)])
def test_tables_equal_the_reference_files(study, shared, table, keys, digits):
    expected = pd.read_csv(shared / f"data/traces/google-2011-long.{table}.csv")
    columns = list(expected.columns)
    found = study.table(table).groupby(columns[:keys], as_index=False)[columns[keys:]].sum()
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=0, atol=0.51 * 10**-digits)


def test_priorities_2_to_8_are_batch(study):
    tiers = study.table("attempt_outcomes").groupby("tier").priority.agg(["min", "max"])
    assert tiers.T.to_dict("list") == {"free": [0, 1], "batch": [2, 8], "production": [9, 11]}


@pytest.mark.parametrize("table", ["figure8", *ANALYSES])
def test_every_chart_fits_a_screen_and_a_column(study, table):
    chart = drawing(study.store, table)
    assert svg_width(to_svg(chart.specification())) <= SCREEN.width + 20
    assert svg_width(chart.svg(COLUMNS[1], plain=True)) == pytest.approx(COLUMNS[1].width, abs=1)

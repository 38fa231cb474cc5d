"""Files from real tools on which the gate was once wrong."""

import pytest

from perf_assets.history.compare import compare
from perf_assets.history.policy import Policy
from perf_assets.history.review import review
from perf_assets.history.summary import first_line, summarise
from perf_assets.report.page import build_report
from perf_assets_tests.history.builders import detected
from perf_assets_tests.imports.support import import_into

pytestmark = pytest.mark.slow


@pytest.fixture
def cases(shared):
    return shared / "cases"


def regressions(gate):
    return {finding.series.name: finding.value / finding.baseline for finding in gate.findings("regression")}


def test_on_a_busy_machine_the_best_repetition_shows_what_the_mean_hides(store, cases):
    import_into(store, *sorted(cases.glob("gate-busy-machine/main*.json")))
    import_into(store, cases / "gate-busy-machine/pr-cpu.json")
    gate = review(store)
    assert first_line(gate) == "1 regression in 2 metrics: pr-cpu at 19fa98d675 against main at e4f4c3d145"
    assert regressions(gate) == {"test_bench.py::test_parse": pytest.approx(1.5, abs=0.02)}
    assert regressions(review(store, policy=Policy(statistic="median"))) == {
        "test_bench.py::test_parse": pytest.approx(3.9, abs=0.05)
    }
    assert review(store, policy=Policy(statistic="mean")).outcome == "passed"


def test_three_runs_against_three(store, cases):
    import_into(store, cases / "gate-three-runs/runs.csv")
    assert regressions(review(store)) == {"p99": 13}
    assert build_report(store).headline == "1 regression in 1 suite"


def test_a_case_that_always_errors_does_not_stop_the_rest(store, cases):
    import_into(store, cases / "gb-one-skipped-with-error/results")
    gate = review(store)
    assert (gate.outcome, regressions(gate)["Encode"]) == ("regressed", pytest.approx(3, abs=0.1))
    assert "- EncodeOnGpu: failed: " in summarise(gate)


def test_a_change_of_unit_hides_no_regression(store, cases):
    import_into(store, cases / "gb-unit-change/results")
    assert regressions(review(store))["Encode"] == pytest.approx(3, abs=0.1)
    with store.connect() as connection:
        assert {each.name: each.ratio for each in compare(connection, "1.8", "1.9")}["Encode"] == pytest.approx(
            3, abs=0.1
        )


def test_user_counters_that_moved_are_shown(store, cases):
    import_into(store, cases / "gb-user-counters/results")
    summary = summarise(review(store))
    moved = [line for line in summary.splitlines() if " % |" in line]
    assert any("allocs_per_iter" in line and "+900.0 %" in line for line in moved)
    assert any("frames_per_s" in line and "-66.3 %" in line for line in moved)


def test_a_command_that_always_exits_with_an_error_is_judged(store, cases):
    import_into(store, cases / "hyperfine-expected-exit/results")
    assert list(regressions(review(store)).values()) == [pytest.approx(3, abs=0.1)]


def test_a_straight_line_is_one_trend(store, cases):
    import_into(store, cases / "smooth-trend/ramp.csv")
    [row] = detected(store)
    assert row["trend_until"]


def test_a_pipeline_that_is_still_running_leaves_the_others_to_be_judged(store, cases):
    import_into(store, cases / "tekton-still-running/runs.json")
    gate = review(store)
    assert (gate.outcome, [run.status for run in gate.unfinished]) == ("passed", ["running"])

import numpy as np
import pytest

from perf_assets.errors import BadInputError
from perf_assets.history.changes import detect_changes
from perf_assets.history.decisions import amend, directions
from perf_assets.history.gate import judge
from perf_assets.history.order import RunEntry, in_order
from perf_assets.history.tables import METRIC_DIRECTIONS
from perf_assets.history.wording import change_cells
from perf_assets_tests.history.builders import add_runs, detected, history_of, in_memory, noisy

STEP = noisy((100, 15), (130, 15))


def set_direction(store, metric, better):
    amend(store, METRIC_DIRECTIONS, directions(store, metric, better), [])


def ordered(*runs):
    """From pairs of a revision and its time, in their order of arrival."""
    entries = [RunEntry(str(at), "suite", revision, None, time, None, at) for at, (revision, time) in enumerate(runs)]
    return [run.revision for run in in_order(entries)]


def test_revisions_without_times_are_in_natural_order():
    labels = ["2.10", "v2.11", "2.10.1", "2.9", "2.10rc1", "10.0"]
    assert ordered(*((label, None) for label in labels)) == ["2.9", "2.10rc1", "2.10", "2.10.1", "v2.11", "10.0"]


def test_time_outranks_the_label():
    assert ordered(("2.10", 1), ("2.9", 2)) == ["2.10", "2.9"]


def test_a_revision_without_a_time_finds_its_place_among_those_with_one():
    assert ordered(("1.0", 1), ("1.10", 2), ("1.9", None)) == ["1.0", "1.9", "1.10"]


def test_commit_hashes_without_times_stay_as_they_arrived():
    assert ordered(("f00ba12", None), ("1234567", None), ("abc1234", None)) == ["f00ba12", "1234567", "abc1234"]


def test_an_old_commit_measured_late_stays_old():
    runs = [RunEntry("a", "s", "new", None, 100, 20, 1), RunEntry("b", "s", "old", None, 200, 10, 2)]
    assert [run.revision for run in in_order(runs)] == ["old", "new"]


@pytest.mark.parametrize(("better", "verdict"), [("lower", "regression"), ("higher", "improvement"), (None, "change")])
def test_the_verdict_follows_the_direction(store, better, verdict):
    add_runs(store, {"latency": STEP}, better=better)
    [row] = detected(store)
    assert (row["revision"], row["previous_revision"], row["verdict"]) == ("r15", "r14", verdict)
    assert row["relative_change"] == pytest.approx(0.3, abs=0.03)


def test_shifts_come_newest_revision_first_and_then_worst_first(store):
    early, better, worst = noisy((100, 10), (300, 20)), noisy((100, 15), (50, 15)), noisy((100, 15), (200, 15))
    add_runs(store, {"a": early, "b": better, "c": STEP, "d": worst})
    assert [row["name"] for row in detected(store)] == ["d", "c", "b", "a"]


@pytest.mark.parametrize("setting", ["environment", "parameters"])
def test_a_new_setting_starts_a_new_series(store, setting):
    add_runs(store, {"latency": STEP[:15]})
    add_runs(store, {"latency": STEP[15:]}, first=15, **{setting: {"cores": 2}})
    assert detected(store) == []
    assert [len(series.values) for series in history_of(store).series] == [15, 15]


def test_a_failed_run_is_a_gap(store):
    add_runs(store, {"latency": [1, 2]})
    add_runs(store, {"latency": [999]}, first=2, error="The cluster died.")
    add_runs(store, {"latency": [3]}, first=3)
    [series] = history_of(store).series
    assert (series.positions.tolist(), series.values.tolist()) == ([0, 1, 3], [1, 2, 3])


def test_a_shift_across_missing_revisions_names_the_range(store):
    add_runs(store, {"latency": [*STEP[:15], None, None, *STEP[15:]]})
    [row] = detected(store)
    assert (row["previous_revision"], row["earliest_revision"], row["revision"]) == ("r14", "r15", "r17")
    assert change_cells(row)[-1] == "somewhere from r15 to r17"


def test_a_direction_can_be_set_and_unset(store):
    add_runs(store, {"t[0]": STEP, "t0": STEP, "other": STEP}, better="higher")
    set_direction(store, "t[*", "lower")
    set_direction(store, "other", None)
    verdicts = {row["name"]: row["verdict"] for row in detected(store)}
    assert verdicts == {"t[0]": "regression", "t0": "improvement", "other": "change"}


def test_a_direction_for_no_metric_names_some(store):
    add_runs(store, {"latency": [1]})
    with pytest.raises(BadInputError, match=r"no metric like 'latncy'. Some are: latency \(suite\)"):
        set_direction(store, "latncy", "lower")


def test_names_without_a_number_stay_as_they_were_recorded():
    labels = ["2.10", "unknown", "2.9", "main", "fix-cache", "2.11"]
    assert ordered(*((label, None) for label in labels)) == ["2.9", "unknown", "2.10", "main", "fix-cache", "2.11"]


def test_a_change_of_unit_continues_the_series(store):
    add_runs(store, {"time": [2_000_000], "rate": [None]}, unit="ns")
    add_runs(store, {"time": [6], "rate": [None]}, first=1)
    add_runs(store, {"rate": [2048]}, first=2, unit="KiB/s")
    add_runs(store, {"rate": [3]}, first=3, unit="MiB/s")
    add_runs(store, {"time": [7]}, first=4, unit="MB")
    assert sorted((each.name, each.unit, each.values.tolist()) for each in history_of(store).series) == [
        ("rate", "MiB/s", [2, 3]),
        ("time", "MB", [7]),
        ("time", "ms", pytest.approx([2, 6])),
    ]


def test_a_branch_is_in_no_series_of_the_default_branch(store):
    add_runs(store, {"latency": STEP[:15]}, branch="main")
    add_runs(store, {"latency": STEP[15:]}, first=15, branch="slow")
    assert detected(store) == []
    assert [len(series.values) for series in history_of(store).series] == [15]


def statuses(*levels, **policy):
    rows = detect_changes(in_memory([noisy(*levels, noise=0.01)], **policy))
    return [(row["revision"], row["status"] or row["verdict"], row["fixed_at"]) for row in rows]


@pytest.mark.parametrize("runs", [1, 2, 3, 4, 30])
@pytest.mark.parametrize("history", [4, 20])
def test_a_regression_stands_however_many_commits_follow(history, runs):
    assert statuses((100, history), (130, runs)) == [(f"r{history}", "standing", None)]


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([(100, 20), (130, 1), (100, 1)], []),
        ([(100, 20), (130, 10), (100, 1)], [("r20", "fixed", "r30")]),
        ([(100, 20), (130, 10), (104, 10)], [("r30", "improvement", None), ("r20", "fixed", "r30")]),
        ([(100, 20), (200, 10), (150, 10)], [("r30", "improvement", None), ("r20", "standing", None)]),
        ([(100, 20), (130, 2), (170, 1)], [("r22", "standing", None), ("r20", "standing", None)]),
        ([(100, 20), (50, 1), (75, 1)], [("r21", "standing", None)]),
        ([(100, 20), (50, 1), (75, 8)], [("r20", "improvement", None)]),
    ],
    ids=["a spike", "just fixed", "fixed", "half fixed", "two in a row", "after an improvement", "an overshoot"],
)
def test_which_regressions_stand(levels, expected):
    assert statuses(*levels) == expected


def test_with_confirmation_one_run_does_not_stand_yet():
    assert statuses((100, 20), (130, 1), confirm=True) == [("r20", "unconfirmed", None)]


def test_a_regression_of_a_metric_that_is_no_longer_measured_does_not_stand(store):
    add_runs(store, {"kept": noisy((100, 40)), "gone": [*STEP, *[None] * 10]})
    assert [row["status"] for row in detected(store)] == ["discontinued"]


@pytest.mark.parametrize("revisions", [None, ["old"] * 20 + ["new"] * 2])
def test_the_gate_and_changes_give_one_size(revisions):
    history = in_memory([noisy((100, 20), (130, 2))], revisions)
    [row], [finding] = detect_changes(history), judge(history).findings("regression")
    assert (row["before"], row["after"]) == (finding.baseline, finding.value)


@pytest.mark.parametrize("noise", [0, 0.005])
@pytest.mark.parametrize("curve", [np.linspace(1, 2, 400), np.linspace(1, 3, 400) ** 2], ids=["line", "curve"])
def test_a_steady_trend_is_one_change(curve, noise):
    [row] = detect_changes(in_memory([curve * noisy((100, 400), noise=noise)]))
    assert (row["status"], change_cells(row)[-1][:14]) == ("standing", "a trend until ")
    assert row["after"] / row["before"] > 0.85 * curve[-1]


def test_a_staircase_is_no_trend():
    assert [revision for revision, _, _ in statuses((100, 20), (110, 20), (120, 20))] == ["r40", "r20"]

import pytest

from perf_assets.errors import BadInputError
from perf_assets.history.decisions import set_direction
from perf_assets.history.freshness import changes_are_current
from perf_assets.history.order import RunEntry, in_order
from perf_assets.history.wording import change_cells
from perf_assets_tests.history.builders import add_runs, detected, history_of, noisy

STEP = noisy((100, 15), (130, 15))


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


def test_a_new_run_outdates_the_changes(store):
    with store.connect() as connection:
        assert changes_are_current(connection)
    add_runs(store, {"latency": [1]})
    with store.connect() as connection:
        assert not changes_are_current(connection)

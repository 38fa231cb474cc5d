from dataclasses import replace

import numpy as np
import pytest

from perf_assets.errors import BadInputError
from perf_assets.history.changes import detect_changes
from perf_assets.history.decisions import accept, withdraw
from perf_assets.history.gate import judge
from perf_assets.history.summary import summarise
from perf_assets_tests.history.builders import add_runs, detected, gate_of, history_of, noisy


@pytest.fixture
def gate_for(store):
    """Judges other values in the shape of a stored suite of 30 runs, without storing each."""
    add_runs(store, {f"m{number:03}": [1] * 30 for number in range(100)})
    stored = history_of(store)

    def gate_for(values):
        series = [replace(each, values=own) for each, own in zip(stored.series, values, strict=False)]
        history = replace(stored, series=series)
        return judge(history.with_changes(detect_changes(history)))

    return gate_for


def suite_of_100(seed):
    return noisy((100, 3000), seed=seed).reshape(100, 30)


def regressed(gate):
    return [(each.series.name, each.series.run(each.since).revision) for each in gate.findings("regression")]


def test_thirty_percent_in_the_newest_of_thirty_runs_always_fails(gate_for):
    for seed in range(20):
        values = suite_of_100(seed)
        values[7, -1] *= 1.3
        assert ("m007", "r29") in regressed(gate_for(values))


def test_unchanged_suites_of_a_hundred_metrics_pass(gate_for):
    assert sum(gate_for(suite_of_100(seed)).outcome == "passed" for seed in range(200)) >= 190


def test_the_more_metrics_are_tested_the_more_a_regression_must_stand_out(gate_for):
    values = np.tile([98.0, 100, 102], (100, 10))
    values[0, -1] = 105.5
    assert (gate_for(values[:1]).outcome, gate_for(values).outcome) == ("regressed", "passed")


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([(100, 29), (70, 1)], []),
        ([(100, 28), (130, 1), (100, 1)], []),
        ([(100, 28), (130, 2)], [("m000", "r28")]),
        ([(100, 25), (130, 5)], [("m000", "r25")]),
        ([(100, 24), (130, 6)], []),
        ([(10, 15), (100, 14), (130, 1)], [("m000", "r29")]),
        ([(100, 15), (70, 14), (100, 1)], [("m000", "r29")]),
        ([(100, 10), (5000, 1), (100, 18), (130, 1)], [("m000", "r29")]),
        ([(100, 5), (150, 1), (100, 10), (150, 1), (100, 12), (130, 1)], []),
        ([(100, 5), (150, 1), (100, 10), (150, 1), (100, 10), (140, 3)], [("m000", "r27")]),
    ],
    ids=[
        "an improvement passes",
        "a recovery passes",
        "a regression fails the next run too",
        "and its fifth",
        "and then is the baseline",
        "an old step does not widen the noise",
        "losing an improvement fails",
        "one wild run does not blind it",
        "spikes that recur are noise",
        "but hide no level that lasts",
    ],
)
def test_what_fails_the_gate(gate_for, levels, expected):
    assert regressed(gate_for([noisy(*levels)])) == expected


def test_in_a_suite_that_often_spikes_a_regression_needs_a_second_run(gate_for):
    values = suite_of_100(0)
    values[range(1, 11), range(1, 21, 2)] *= 1.5
    values[0, -1] *= 1.3
    assert "No regression in 100 metrics; 1 unconfirmed" in summarise(gate_for(values))
    values[0, -2] *= 1.3
    assert regressed(gate_for(values)) == [("m000", "r28")]


def test_where_spikes_are_common_two_in_a_row_are_unconfirmed_too(gate_for):
    values = suite_of_100(0)
    values[range(1, 100), np.arange(99) % 27] *= 1.5
    values[0, -2:] *= 1.3
    summary = summarise(gate_for(values))
    assert "No regression in 100 metrics; 1 unconfirmed" in summary
    assert "run the same revision again" in summary
    values[0, -3] *= 1.3
    assert regressed(gate_for(values)) == [("m000", "r27")]


def test_lone_spikes_do_not_excuse_many_metrics_at_once(gate_for):
    values = suite_of_100(0)
    values[range(1, 11), range(1, 21, 2)] *= 1.5
    values[50:70, -1] *= 1.3
    assert len(regressed(gate_for(values))) == 20


@pytest.mark.parametrize("usual", [0, 2])
def test_counts_that_tick_now_and_then_do_not_excuse_a_timing(gate_for, usual):
    counts = np.full((4, 30), float(usual))
    counts[[0, 0, 1, 1, 2, 2, 3, 3], [2, 9, 4, 15, 6, 20, 11, 25]] += 1
    assert regressed(gate_for([noisy((100, 29), (130, 1)), *counts])) == [("m000", "r29")]


def test_one_bad_run_of_the_whole_suite_excuses_nothing_later(gate_for):
    values = suite_of_100(0)
    values[:, 12] *= 1.5
    values[0, -1] *= 1.3
    assert regressed(gate_for(values)) == [("m000", "r29")]


def test_the_same_values_prove_less_where_they_drift(gate_for):
    drifting = 100 + 0.9 * np.sin(np.arange(29) * 2 * np.pi / 14.5)
    shuffled = drifting[np.arange(29) * 4 % 29]
    outcomes = [gate_for(np.tile([*past, 103], (100, 1))).outcome for past in (shuffled, drifting)]
    assert outcomes == ["regressed", "passed"]


@pytest.mark.parametrize(
    ("runs", "headline"),
    [
        ([130, 100], "No regression in 1 metric"),
        ([100, 130], "1 regression in 1 metric"),
        ([130, 130, 100], "1 regression in 1 metric"),
        ([100, 100, 130], "No regression in 1 metric; 1 unconfirmed"),
        ([100, 100, 100, 130, 130], "1 regression in 1 metric"),
    ],
)
def test_repeated_runs_of_a_new_revision_vote(store, runs, headline):
    add_runs(store, {"latency": noisy((100, 20))})
    add_runs(store, {"latency": runs}, revision="new", first=20)
    assert summarise(gate_of(store)).startswith(f"## {headline}\n")


@pytest.mark.parametrize(("newest", "outcome"), [(250, "passed"), (251, "passed"), (300, "regressed"), (0, "passed")])
@pytest.mark.filterwarnings("error")
def test_a_constant_series(gate_for, newest, outcome):
    assert gate_for([np.array([250.0] * 29 + [newest])]).outcome == outcome


def test_a_throughput_that_falls_to_zero_fails(store):
    add_runs(store, {"rate": [*noisy((100, 20)), 0]}, better="higher")
    assert gate_of(store).outcome == "regressed"


def test_a_slower_revision_fails_however_often_it_is_run(store):
    add_runs(store, {"latency": noisy((100, 10))}, revision="old")
    add_runs(store, {"latency": noisy((130, 10))}, revision="new", first=10)
    assert regressed(gate_of(store)) == [("latency", "new")]


@pytest.mark.parametrize(("newest", "outcome"), [(105, "passed"), (130, "regressed")])
def test_where_each_revisions_runs_make_a_level_the_noise_is_that_between_revisions(store, newest, outcome):
    for number, level in enumerate([100, 104, 98, 103, 97, 102, 96, 101, 105, 99, newest]):
        runs = noisy((level, 8), noise=0.003, seed=number)
        add_runs(store, {"latency": runs}, revision=f"r{number}", first=8 * number)
    assert gate_of(store).outcome == outcome


def test_nightly_runs_of_one_revision_are_judged_against_each_other(store):
    add_runs(store, {"latency": noisy((100, 12), (130, 1))}, revision="2.61")
    assert gate_of(store).outcome == "regressed"


def test_too_little_history_is_no_pass(store):
    assert gate_of(store).outcome == "not judged"
    add_runs(store, {"latency": noisy((100, 5))})
    assert "| suite | r4 | not judged | 0 | 1 (too little history) |" in summarise(gate_of(store))
    add_runs(store, {"latency": [100]}, first=5)
    assert gate_of(store).outcome == "passed"


def test_another_environments_history_does_not_pass_a_new_one(store):
    add_runs(store, {"latency": noisy((100, 10))}, revision="2.61")
    add_runs(store, {"latency": [500]}, revision="2.61", first=10, environment={"cores": 1})
    assert gate_of(store).outcome == "not judged"


def test_a_metric_without_a_direction_is_shown_but_not_judged(store):
    add_runs(store, {"latency": noisy((100, 20), (200, 1))}, better=None)
    gate = gate_of(store)
    assert (gate.outcome, len(gate.findings("change"))) == ("not judged", 1)
    assert "perf-assets direction" in summarise(gate)


def test_a_metric_that_went_missing_is_said(store):
    add_runs(store, {"kept": noisy((100, 10)), "lost": [*noisy((100, 9)), None]})
    assert "1 (not measured this time)" in summarise(gate_of(store))


def test_a_failed_newest_run_outranks_everything_until_one_succeeds(store):
    add_runs(store, {"latency": noisy((100, 10))})
    add_runs(store, {"latency": [100]}, first=10, error="The cluster died.")
    add_runs(store, {"latency": noisy((100, 10))}, suite="other")
    gate = gate_of(store)
    assert gate.outcome == "failed"
    assert "The cluster died." in summarise(gate)
    assert "until a newer run of it succeeds" in summarise(gate)
    add_runs(store, {"latency": [100]}, first=11)
    assert gate_of(store).outcome == "passed"


def test_an_accepted_shift_is_the_new_baseline(store):
    add_runs(store, {"a": noisy((100, 20), (130, 1)), "b": noisy((100, 20), (130, 1))})
    accept(store, "r20", "Checksums are on now.", metric="a")
    assert regressed(gate_of(store)) == [("b", "r20")]
    add_runs(store, {"a": [130, 131], "b": [100, 100]}, first=21)
    assert gate_of(store).outcome == "passed"
    assert [row["accepted"] for row in detected(store)] == ["Checksums are on now."]
    add_runs(store, {"a": [170], "b": [100]}, first=23)
    assert regressed(gate_of(store)) == [("a", "r23")]


def test_an_acceptance_can_be_withdrawn(store):
    add_runs(store, {"latency": noisy((100, 20), (130, 1))})
    accept(store, "r20", "Intended.")
    withdraw(store, "r20")
    assert gate_of(store).outcome == "regressed"


@pytest.mark.parametrize(
    ("revision", "reason", "message"),
    [("r20", " ", "reason is empty"), ("r3", "Fine.", "Nothing got worse at 'r3'"), ("r99", "Fine.", "no revision")],
)
def test_what_cannot_be_accepted(store, revision, reason, message):
    add_runs(store, {"latency": noisy((100, 20), (130, 1))})
    with pytest.raises(BadInputError, match=message):
        accept(store, revision, reason)


def test_names_stay_text_in_the_summary(store):
    add_runs(store, {"a|b</script>`": noisy((100, 20), (130, 1))}, suite="[x](y)'")
    assert r"| \[x\](y)' | a\|b\</script\>\` | +" in summarise(gate_of(store))

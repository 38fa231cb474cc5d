"""What the report says, and how it is made."""

import re

import pytest

from perf_assets.benchmarks.model import Metric, Run
from perf_assets.history.changes import detect_changes
from perf_assets.history.gate import judge
from perf_assets.history.state import History
from perf_assets.report.page import build_report
from perf_assets.report.shifts import list_shifts
from perf_assets_tests.report.stores import START, levels, publish, runs_of


@pytest.mark.parametrize(
    ("values", "better", "expected"),
    [
        (levels((30, 10)), "lower", []),
        (levels((29, 10), (1, 13)), "lower", [("1.29", "regression", True)]),
        (levels((28, 10), (2, 20)), "lower", [("1.28", "regression", True)]),
        (levels((27, 10), (3, 20)), "lower", [("1.27", "regression", False)]),
        (levels((15, 10), (15, 5)), "higher", [("1.15", "regression", False)]),
        (levels((15, 10), (15, 5)), None, [("1.15", "change", False)]),
        (
            levels((10, 10), (10, 20), (10, 15)),
            "lower",
            [("1.20", "improvement", False), ("1.10", "regression", False)],
        ),
        (levels((10, 10), (10, 20), (10, 11)), "lower", [("1.20", "improvement", False), ("1.10", "fixed", False)]),
    ],
    ids=["flat", "newest run", "listed once", "the new baseline", "rate", "no direction", "half undone", "undone"],
)
def test_each_shift_is_listed_once_as_what_it_is_now(store, values, better, expected):
    publish(store, runs_of("api", {"metric": values}, better))
    with store.connect() as connection:
        history = History.load(connection)
    assert [
        (shift.run.revision, shift.kind, shift.fails_gate)
        for shift in list_shifts(history, detect_changes(history), judge(history))
    ] == expected


@pytest.mark.parametrize(
    ("runs", "headline"),
    [
        (runs_of("api", {"metric": levels((30, 10))}), "No regression in 1 metric"),
        (runs_of("api", {"metric": levels((3, 10))}), "Nothing could be judged"),
        (
            [
                *runs_of("api", {"metric": levels((30, 10))}),
                Run("x", "api", "2", START.replace(year=2026), error="No."),
            ],
            "1 suite failed",
        ),
    ],
)
@pytest.mark.slow
def test_the_headline_says_all_is_well_only_when_something_passed(store, runs, headline):
    publish(store, runs)
    assert build_report(store).headline == headline


@pytest.mark.slow
def test_what_the_gate_lists_as_unconfirmed_is_named(store, monkeypatch):
    monkeypatch.setenv("PERF_ASSETS_CONFIRM", "true")
    publish(store, runs_of("api", {"p99": [*[10] * 9, 20] * 3}))
    report = build_report(store)
    assert report.headline == "No regression in 1 metric (1 unconfirmed)"
    assert "Unconfirmed, may be a spike: p99" in report.html


@pytest.mark.slow
def test_a_branch_that_fails_the_gate_is_listed_under_its_name(store):
    publish(store, runs_of("api", {"p99": [10] * 10}))
    publish(
        store,
        [Run("pr", "api", "abc", START.replace(year=2026), branch="slow", reported=[Metric("p99", 20, "ms", "lower")])],
    )
    report = build_report(store)
    assert report.headline == "1 regression in 1 suite"
    assert re.search(r'\+100.0 %.*?<td class="since">\s*slow at abc', report.html, re.DOTALL)


@pytest.mark.slow
def test_a_damaged_copy_of_the_charting_library_is_made_again(store):
    whole = len(build_report(store).html)
    [kept] = store.layout.cache.glob("vega-*.js")
    kept.write_text("cut")
    assert len(build_report(store).html) == whole


@pytest.mark.slow
def test_the_command_writes_the_report_and_a_copy_and_respects_an_accepted_shift(cli, store, tmp_path):
    publish(store, runs_of("api", {"größe": levels((15, 10), (15, 20))}))
    done = cli("report")
    assert done.stdout == f"{store.root / 'report.html'}\n"
    assert done.stderr == "1 regression in 1 suite.\n"

    cli("accept", "1.15", "--reason", "We now check signatures")
    cli("report", "--output", copy := tmp_path / "for the team" / "week 1.html")
    assert "<h1>No regression in 1 metric</h1>" in copy.read_text(encoding="utf-8")
    assert "accepted: We now check signatures" in copy.read_text(encoding="utf-8")

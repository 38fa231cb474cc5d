"""What is judged against what, what is said of the rest, and accepting."""

import itertools
import re

import pytest

from perf_assets.benchmarks.branches import ci_branch
from perf_assets.errors import BadInputError
from perf_assets.history.compare import compare
from perf_assets.history.decisions import acceptances, amend, directions, withdrawals
from perf_assets.history.importers.forgetting import Selection, find_runs
from perf_assets.history.importers.tables import IMPORTED_RUNS, METRIC_RENAMES
from perf_assets.history.policy import Policy, read_policy
from perf_assets.history.review import review
from perf_assets.history.summary import first_line, summarise
from perf_assets.history.tables import ACCEPTED_SHIFTS, METRIC_DIRECTIONS
from perf_assets.history.wording import change_cells
from perf_assets.store import Provenance
from perf_assets_tests.history.builders import add_runs, detected, found, noisy
from perf_assets_tests.imports.support import import_into, ray_file, write
from perf_assets_tests.support import ROOT

STEADY = {"latency": noisy((100, 10), noise=0.01)}


def accept(store, *arguments, **options):
    amend(store, ACCEPTED_SHIFTS, rows := acceptances(store, *arguments, **options), [])
    return rows


def withdraw(store, revision):
    amend(store, ACCEPTED_SHIFTS, [], rows := withdrawals(store, revision))
    return rows


def table(path, *rows, header="revision,time,metric,value,better"):
    return write(path, "\n".join([header, *(",".join(map(str, row)) for row in rows)]))


def test_what_was_recorded_last_is_judged_though_it_is_dated_before_the_tip(store, tmp_path):
    main = ((f"c{day}", f"2024-03-{day}", "p99", 100 + day % 3, "lower") for day in range(10, 20))
    import_into(store, table(tmp_path / "main.csv", *main), suite="api")
    import_into(store, table(tmp_path / "pr.csv", ("mine", "2024-03-15 12:00", "p99", 200, "lower")), suite="api")
    assert first_line(review(store)) == "1 regression in 1 metric: mine against c15"
    assert first_line(review(store, "c19")) == "No regression in 1 metric: c19 against c18"


@pytest.mark.parametrize(
    ("revisions", "compared"),
    [
        (["main"] * 4 + ["fix-cache"], "fix-cache against main"),
        (["2.7", "2.8", "unknown", "2.9", "2.10"], "2.10 against 2.9"),
    ],
)
def test_names_that_sort_badly_do_not_hide_the_last_run(store, tmp_path, revisions, compared):
    for revision, value in zip(revisions, [100, 101, 99, 100.5, 200], strict=True):
        import_into(store, write(tmp_path / "api.json", ray_file(p99=value)), revision=revision)
    assert first_line(review(store)) == f"1 regression in 1 metric: {compared}"


def test_a_night_whose_rows_are_stamped_seconds_apart_is_judged_whole(store):
    for row, (night, name) in enumerate(itertools.product(range(6), "abc")):
        add_runs(store, {name: [200 if (night, name) == (5, "a") else 100 + night % 2]}, first=row)
    gate = review(store)
    assert (found(gate), gate.suites[0].judged) == ([("a", "r15")], 3)


@pytest.mark.parametrize("order", [("faster", "docs", "slower"), ("slower", "faster", "docs")])
@pytest.mark.slow
def test_a_branch_is_judged_against_the_default_branch_and_never_joins_it(store, order):
    add_runs(store, STEADY, branch="main")
    runs = {"faster": [50] * 5, "docs": [100], "slower": [150] * 5}
    for number, branch in enumerate(order):
        add_runs(store, {"latency": runs[branch]}, first=10 + 5 * number, branch=branch)
        assert review(store).outcome == ("regressed" if branch == "slower" else "passed")
    assert first_line(review(store, "main")) == "No regression in 1 metric: main at r9 against main at r8"
    assert review(store, "slower").outcome == "regressed"
    assert review(store, "docs", base="faster").outcome == "regressed"


def test_a_base_revision_alone_is_the_baseline(store):
    add_runs(store, {"latency": noisy((100, 10), (130, 10))})
    assert review(store).outcome == "passed"
    gate = review(store, base="r5")
    assert first_line(gate) == "1 regression in 1 metric: r19 against r5"
    assert gate.findings("regression")[0].baseline == noisy((100, 10))[5]


def test_a_commit_is_one_however_tools_shorten_its_hash_and_a_branch_stands_for_its_tip(store):
    commit = "5dfe13dff0afbccc529a513f6634e210b08fa3e1"
    for suite, revision in (("short", commit[:9]), ("long", commit)):
        add_runs(store, STEADY, suite=suite, branch="main")
        add_runs(store, {"latency": [200]}, first=10, suite=suite, revision=revision, branch="mine")
    assert [len(found(review(store, commit[:length]))) for length in (7, 9)] == [2, 2]
    assert len(find_runs(store, Selection(revision=commit[:7]))) == 2
    with store.connect() as connection:
        assert [(each.a, each.b) for each in compare(connection, "main", "mine")] == [(STEADY["latency"][-1], 200)] * 2


def test_the_default_branch_can_be_named(store):
    add_runs(store, STEADY, branch="main")
    add_runs(store, {"latency": noisy((150, 6))}, first=10, branch="develop")
    assert review(store).outcome == "regressed"
    assert review(store, policy=Policy(default_branch="develop")).outcome == "passed"


def test_without_main_or_master_the_first_branch_is_the_default(store):
    add_runs(store, STEADY, branch="trunk")
    add_runs(store, {"latency": [150] * 5}, first=10, branch="slower")
    assert first_line(review(store)) == "1 regression in 1 metric: slower at r14 against trunk at r9"


def test_uncommitted_changes_are_judged_run_by_run_and_join_no_baseline(store):
    add_runs(store, STEADY, branch="main")
    add_runs(store, {"latency": [150, 150, 50]}, first=10, revision="r9-dirty", branch="main")
    assert review(store).outcome == "passed"
    add_runs(store, {"latency": [100]}, first=13, branch="main")
    assert first_line(review(store)) == "No regression in 1 metric: main at r13 against main at r9"


def test_a_branch_does_not_fail_for_what_the_default_branch_just_did(store):
    add_runs(store, {"a": noisy((100, 20), (130, 1)), "b": noisy((100, 20), (130, 1))})
    add_runs(store, {"a": [128], "b": [200]}, first=21, branch="mine")
    gate = review(store)
    assert gate.findings("inherited")[0].value == 128
    assert (found(gate, "inherited"), found(gate)) == ([("a", "r20")], [("b", "r21")])


def test_a_suite_that_the_branch_did_not_run_is_named_and_not_judged(store):
    add_runs(store, {"latency": noisy((100, 9), (200, 1))}, suite="other")
    add_runs(store, STEADY)
    add_runs(store, {"latency": [100]}, first=10, branch="mine")
    gate = review(store)
    assert gate.outcome == "passed"
    assert "no finished run of this revision or branch: other\n" in summarise(gate)


def test_metrics_that_vanished_appeared_or_are_young_are_named(store):
    add_runs(store, STEADY | {"lost": [1] * 9 + [None], "born": [None] * 9 + [1], "young": [None] * 8 + [1, 1]})
    summary = summarise(review(store))
    assert summary.startswith(
        "## No regression in 1 metric (1 missing, 1 new, 1 with too little history): r9 against r8"
    )
    for line in ("but not this time: lost\n", "no base yet: born\n", "four runs in all: young\n"):
        assert line in summary


def test_too_little_history_is_no_pass(store):
    assert review(store).outcome == "not judged"
    add_runs(store, {"latency": noisy((100, 3))})
    assert review(store).outcome == "not judged"
    add_runs(store, {"latency": [100]}, first=3)
    assert review(store).outcome == "passed"


def test_another_environments_history_does_not_pass_a_new_one_unless_they_share_a_name(store):
    add_runs(store, STEADY, revision="2.61", environment_name="ci")
    add_runs(store, {"latency": [500]}, revision="2.61", first=10, environment={"cores": 1})
    assert review(store).outcome == "not judged"
    add_runs(store, {"latency": [500]}, first=11, environment={"cores": 1}, environment_name="ci")
    assert review(store).outcome == "regressed"


def test_another_suites_old_pass_does_not_answer_for_what_was_recorded_last(store):
    add_runs(store, STEADY, suite="other")
    add_runs(store, STEADY)
    add_runs(store, {"latency": [500]}, first=10, environment={"cores": 1})
    assert first_line(review(store)).startswith("What was recorded last could not be judged: ")
    add_runs(store, {"latency": [100]}, first=10, suite="other")
    assert re.match(r"No regression .*\(1 new, 1 suite not judged\): ", first_line(review(store)))


def test_a_night_is_judged_on_every_machine_though_each_has_a_time_of_its_own(store, tmp_path):
    rows = (
        (f"2024-03-0{night} 02:{minute}", host, "p99", 300 if (night, host) == (9, "arm") else 100 + night % 3, "lower")
        for night in range(1, 10)
        for host, minute in (("arm", "00"), ("x86", "20"))
    )
    import_into(store, table(tmp_path / "api.csv", *rows, header="time,host,metric,value,better"))
    summary = summarise(review(store))
    assert summary.startswith("## 1 regression in 2 metrics: 2024-03-09 02:20:00 against 2024-03-08 02:20:00\n")
    assert "| api | p99 · environment: arm | +197.0 % |" in summary
    [row] = detected(store)
    assert (row["status"], change_cells(row, with_environment=True)[-1][:6]) == ("standing", "on arm")


def test_a_machine_that_a_branch_left_out_is_named_and_a_retired_one_is_not(store):
    add_runs(store, {"latency": [100] * 4}, environment_name="retired")
    for run, machine in enumerate(["arm", "x86"] * 4, start=4):
        add_runs(store, {"latency": [100]}, first=run, revision=f"c{run // 2}", environment_name=machine)
    add_runs(store, {"latency": [100]}, first=12, branch="mine", environment_name="x86")
    assert "but not this time: latency · environment: arm\n" in summarise(review(store))


def test_names_are_found_in_either_unicode_form(store, monkeypatch):
    composed, decomposed = "caf\u00e9", "cafe\u0301"
    add_runs(store, STEADY, suite=composed, branch="main")
    add_runs(store, {"latency": [200]}, first=10, suite=composed, revision=f"{composed}-2", branch=composed)
    for label in (decomposed, f"{decomposed}-2"):
        assert review(store, label, suites=[decomposed]).outcome == "regressed"
    assert review(store, "main", policy=Policy(default_branch=decomposed)).suites[0].base.branch == composed
    assert len(directions(store, "latency", "lower", [decomposed])) == 1
    monkeypatch.setenv("GITHUB_HEAD_REF", decomposed)
    assert ci_branch() == composed


def test_a_metric_without_a_direction_is_shown_but_not_judged(store):
    add_runs(store, {"latency": noisy((100, 20), (200, 1)), "size": [1] * 21}, better=None)
    gate = review(store)
    assert (gate.outcome, found(gate, "change")) == ("not judged", [("latency", "r20")])
    assert "perf-assets direction" in summarise(gate)


def test_a_failed_run_outranks_everything_until_one_succeeds(store):
    add_runs(store, STEADY)
    add_runs(store, {"latency": [100]}, first=10, error="The cluster died.")
    add_runs(store, STEADY, suite="other")
    gate = review(store)
    assert gate.outcome == "failed"
    assert "| suite | The cluster died. |" in summarise(gate)
    add_runs(store, {"latency": [100]}, first=11)
    assert review(store).outcome == "passed"


def test_a_failure_on_one_machine_is_named_though_another_succeeded_later(store):
    add_runs(store, STEADY)
    add_runs(store, {"latency": [100]}, first=10, revision="new", environment_name="arm", error="No space.")
    add_runs(store, {"latency": [100]}, first=11, revision="new")
    assert "- Run suite-10, with other settings: failed: No space." in summarise(review(store))


def test_a_case_that_always_fails_is_named_and_one_that_begins_to_fails_the_gate(store):
    add_runs(store, STEADY, skipped={"gpu": "failed: no device"})
    assert (review(store).outcome, "- gpu: failed: no device" in summarise(review(store))) == ("passed", True)
    add_runs(store, {"latency": [100]}, first=10, skipped={"gpu": "failed: no device", "cpu": "failed: segfault"})
    assert (review(store).outcome, review(store).suites[0].errors) == ("failed", ["cpu failed: segfault"])


@pytest.mark.parametrize("status", ["running", "cancelled"])
def test_an_unfinished_run_is_named_and_not_judged(store, status):
    add_runs(store, STEADY)
    add_runs(store, {"latency": [900]}, first=10, unfinished=status)
    summary = summarise(review(store))
    assert summary.startswith("## No regression in 1 metric: r9 against r8\n")
    assert f"suite-10 (r10, {status})" in summary
    assert review(store, "r10").outcome == "not judged"


def test_an_accepted_shift_is_the_new_baseline(store):
    add_runs(store, {"a": noisy((100, 20), (130, 1)), "b": noisy((100, 20), (130, 1))})
    accept(store, "r20", "Checksums are on now.", metric="a")
    assert found(review(store)) == [("b", "r20")]
    add_runs(store, {"a": [130], "b": [100]}, first=21)
    assert review(store).outcome == "passed"
    assert [(row["status"], row["accepted"]) for row in detected(store)] == [("accepted", "Checksums are on now.")]
    add_runs(store, {"a": [170], "b": [100]}, first=22)
    assert found(review(store)) == [("a", "r22")]
    assert [row["status"] for row in detected(store)] == ["standing", "accepted"]


@pytest.mark.slow
@pytest.mark.parametrize("branch", [None, "mine"])
def test_an_acceptance_does_not_cover_a_worse_run_that_comes_later_under_the_same_label(store, tmp_path, branch):
    def record(revision, value, branch=None):
        import_into(store, write(tmp_path / "api.json", ray_file(p99=value)), revision=revision, branch=branch)
        return review(store)

    add_runs(store, {"p99": [100, 101, 99, 100.5]}, suite="api", unit=None)
    record("next", 130, branch)
    accept(store, "next", "Intended.")
    assert record("next", 131, branch).outcome == "passed"
    [finding] = record("next", 1300, branch).findings("regression")
    assert (finding.baseline, finding.value) == (pytest.approx(130, abs=1), 1300)
    accept(store, "next", "That too.")
    assert review(store).outcome == "passed"


@pytest.mark.slow
def test_undo_reverses_exactly_one_accept(store):
    add_runs(
        store, {"a": noisy((100, 20), (130, 2)), "b": noisy((100, 21), (130, 1)), "c": noisy((100, 10), (130, 12))}
    )
    accept(store, "r10", "Long ago.")
    shown = found(review(store))
    assert sorted(shown) == [("a", "r20"), ("b", "r21")]
    assert [(row["name"], row["revision"]) for row in accept(store, "r21", "Intended.")] == shown
    assert review(store).outcome == "passed"
    assert sorted(row["name"] for row in withdraw(store, "r21")) == ["a", "b"]
    assert found(review(store)) == shown
    assert store.query("SELECT name FROM accepted_shifts") == [{"name": "c"}]


def test_a_regression_that_later_commits_are_judged_against_is_still_listed(store):
    add_runs(store, {"latency": noisy((100, 10), (130, 5))})
    gate = review(store)
    assert (gate.outcome, [row["revision"] for row in gate.standing]) == ("passed", ["r10"])
    assert review(store, "r10").findings("regression")[0].value == gate.standing[0]["after"]


@pytest.mark.parametrize(
    ("revision", "reason", "message"),
    [("r20", " ", "reason is empty"), ("r3", "Fine.", "Nothing got worse at 'r3'"), ("r99", "Fine.", "no revision")],
)
def test_what_cannot_be_accepted(store, revision, reason, message):
    add_runs(store, {"latency": noisy((100, 20), (130, 1))})
    with pytest.raises(BadInputError, match=message):
        accept(store, revision, reason)


@pytest.mark.parametrize(("name", "value"), [("MIN_CHANGE", "0.1"), ("STATISTIC", "p99"), ("CONFIRM", "maybe")])
def test_an_unclear_setting_is_refused(monkeypatch, name, value):
    monkeypatch.setenv(f"PERF_ASSETS_{name}", value)
    with pytest.raises(BadInputError, match=f"PERF_ASSETS_{name} is '{value}'"):
        read_policy()


def test_names_stay_text_in_the_summary(store):
    add_runs(store, {"a|b</script>`": noisy((100, 20), (130, 1))}, suite="[x](y)'", branch="<b>")
    summary = summarise(review(store))
    assert r"| \[x\](y)' | a\|b\</script\>\` | +" in summary
    assert "<b>" not in summary


def test_a_renamed_metric_keeps_its_direction_and_acceptances(store):
    add_runs(store, {"old": noisy((100, 20), (130, 1))}, better=None)
    amend(store, METRIC_DIRECTIONS, directions(store, "old", "lower"), [])
    accept(store, "r20", "Intended.")
    store.publish(
        Provenance("metric_renames"), {METRIC_RENAMES: [{"suite": "suite", "old_name": "old", "new_name": "new"}]}
    )
    add_runs(store, {"new": [130]}, first=21, better=None)
    assert review(store).outcome == "passed"
    assert [row["name"] for row in withdraw(store, "r20")] == ["new"]
    assert found(review(store)) == [("new", "r20")]


def test_tables_imported_by_the_first_release_keep_their_branch_and_history(store, tmp_path):
    add_runs(store, STEADY, parameters={"branch": "main"}, environment={"name": "ci"})
    add_runs(store, {"latency": [50] * 3}, first=10, parameters={"branch": "fast"}, environment={"name": "ci"})
    store.publish(
        Provenance("old"), {IMPORTED_RUNS: [{"run_id": f"suite-{run}", "format": "csv"} for run in range(13)]}
    )
    new = table(
        tmp_path / "suite.csv",
        ("new", "2024-06-01", "latency", 101, "lower", "ms"),
        header="revision,time,metric,value,better,unit",
    )
    import_into(store, new, branch="main", environment="ci")
    assert first_line(review(store)) == "No regression in 1 metric: main at new against main at r9"


def test_the_manuals_python_example_runs(store, capsys):
    add_runs(store, {"a": [100] * 19 + [130], "b": [1] * 10 + [2] * 10})
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/history.md").read_text(), re.DOTALL)[1], {})
    assert capsys.readouterr().out == "a 100.0 130.0\nb r10 1.0 2.0\n"

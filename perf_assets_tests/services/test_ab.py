"""The comparison of two sides, with simulated runs and a simulated clock."""

import math
import random
from dataclasses import dataclass
from itertools import count

import pytest

from perf_assets.benchmarks.ab.comparing import compare_sides
from perf_assets.benchmarks.ab.experiment import Experiment
from perf_assets.benchmarks.ab.options import AbOptions
from perf_assets.benchmarks.ab.page import comparisons, page
from perf_assets.benchmarks.ab.verdicts import radius
from perf_assets.benchmarks.model import Measurement, Metric
from perf_assets.benchmarks.options import SuiteOptions, option
from perf_assets.benchmarks.suite import Suite
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.store import Provenance
from perf_assets.suites import find_suite

DRIFTS = {"none": lambda run: 1, "ramp": lambda run: 1.02**run, "wave": lambda run: 1 + 0.3 * math.sin(run / 6)}


def run(measure, clock=lambda: 0, **options):
    experiment = Experiment(AbOptions(suite="simulated", **options))
    experiment.run(lambda side: {metric.name: metric for metric in measure(side)}, clock=clock)
    return experiment


def noisy(seed, slowdown=1, drift="none", noise=0.03):
    rng, runs = random.Random(seed), count()

    def measure(side):
        level = DRIFTS[drift](next(runs)) * (slowdown if side == "B" else 1)
        times = [Metric(name, level * rng.lognormvariate(0, noise), "ms", "lower") for name in ("p50", "p99")]
        return [*times, Metric("rps", rng.lognormvariate(0, noise) / level, "1/s", "higher")]

    return measure


def verdicts(experiment):
    return {each.name: each.verdict for each in experiment.judged}


def test_the_interval_holds_at_every_look():
    def ever_misses(seed):
        rng = random.Random(seed)
        values = [rng.gauss(0, 1) for _ in range(40)]
        return any(abs(sum(values[:size]) / size) > radius(values[:size], 0.05) for size in range(1, 41))

    # It must miss now and then, or it would be wider than it need be.
    assert 0.01 <= sum(map(ever_misses, range(600))) / 600 <= 0.05


@pytest.mark.parametrize("drift", DRIFTS)
def test_identical_sides_are_seldom_told_apart_and_a_tenth_slower_is_found(drift):
    # With no tolerance to hide behind.
    same = [run(noisy(seed, 1, drift), tolerance_percent=0).outcome for seed in range(100)]
    assert sum(outcome != "undecided" for outcome in same) <= 5
    slower = [run(noisy(seed, 1.1, drift)).outcome for seed in range(100)]
    assert slower.count("regression") >= 90


def test_sides_take_turns_and_a_clear_difference_ends_it_early():
    experiment = run(noisy(0, 0.5, noise=0.001))
    assert ["".join(pair) for pair in experiment.pairs] == ["AB", "BA", "AB", "BA"]
    assert {each.name: round(each.ratio, 2) for each in experiment.judged} == {"p50": 0.5, "p99": 0.5, "rps": 2}
    assert experiment.summary == "After 4 pairs of runs, B is better in p50, p99, rps."


def test_a_certain_but_small_difference_is_tolerated():
    assert run(noisy(0, 1.02, noise=0.001)).outcome == "within tolerance"
    assert run(noisy(0, 1.02, noise=0.001), tolerance_percent=1).outcome == "regression"


def test_the_budget_ends_it_and_too_few_pairs_give_no_verdict():
    seconds = count(0, 100)
    experiment = run(noisy(0, 2), clock=lambda: next(seconds), budget_s=350)
    assert experiment.summary == "Nothing could be judged from 3 pairs of runs: an interval needs 4."
    assert {(each.verdict, each.low) for each in experiment.judged} == {("undecided", None)}


def test_a_metric_that_reaches_zero_is_judged_by_its_differences():
    def measure(side):
        return [Metric("errors", rng.gauss(0.5, 0.01) * (side == "B"), "%", "lower"), Metric("lost", 0, "%", "lower")]

    rng = random.Random(0)
    assert verdicts(run(measure)) == {"errors": "regression", "lost": "within tolerance"}


def test_what_is_not_judged_is_named():
    def measure(side):
        return [Metric("time", 1, "s", "lower"), Metric("spread", 1 + (side == "B"), "s"), Metric(side, 1)]

    assert run(measure).notes == [
        "Left out, as measured on one side only: A, B.",
        "Left out, as neither more nor less is better: spread.",
    ]
    assert verdicts(run(measure, metrics=("spr*",))) == {"spread": "change"}
    with pytest.raises(BadInputError, match="matches none of: time, spread"):
        run(measure, metrics=("tiem",))
    with pytest.raises(BadInputError, match="share no metric"):
        run(lambda side: [Metric(side, 1)])


def failing(*numbers):
    runs, measure = count(1), noisy(0, noise=0)

    def measure_or_fail(side):
        if next(runs) in numbers:
            raise RunFailedError("It broke.")
        return measure(side)

    return measure_or_fail


def test_a_failed_run_is_repeated_and_named_unless_it_is_among_the_first_or_happens_often():
    assert run(failing(3)).notes == ["Pair 2 was repeated, since a run of B failed. It broke."]
    for numbers in [2], [3, 4, 5]:
        with pytest.raises(RunFailedError, match=r"B could not be measured\. It broke"):
            run(failing(*numbers))


def test_two_pairs_of_serve_have_their_metrics_in_common():
    sides = AbOptions(suite="serve", a="--pair 5:50", b="--pair 50:50", both="--kind throughput").sides(
        find_suite("serve")
    )
    assert sides["B"].common_name("http_50_max_ongoing_requests_avg_rps") == sides["A"].common_name("http_avg_rps")


@pytest.mark.parametrize(
    ("options", "metric", "common"),
    [
        ("chain:3", "chain-3_watch_overhead", "watch_overhead"),
        ("ml/train_v2.yaml", "train_v2_p95_duration", "p95_duration"),
        ("no-op --concurrency 4", "c4_runs_per_minute", "runs_per_minute"),
        ("no-op --rate 0.5", "r0.5_overhead", "overhead"),
        ("no-op --concurrency 1,4", "c4_overhead", "c4_overhead"),
        ("no-op chain:3", "no-op_overhead", "no-op_overhead"),
    ],
)
def test_two_pipelines_or_two_loads_have_their_metrics_in_common(options, metric, common):
    assert find_suite("pipelines").parse(options).common_name(metric) == common


@dataclass(frozen=True)
class SleepOptions(SuiteOptions):
    ms: float = option(10.0, "The time that it reports.")


def test_any_suite_is_compared_outside_its_history_and_the_page_keeps_text_as_text(store):
    def measure(options, recorder):
        recorder.add(Measurement.mean("<i>time</i>", "ms", "lower", [options.ms]))

    options = AbOptions(suite="sleep", b="--ms 12 --revision '<script>x</script>'")
    compare_sides(Suite("sleep", "", SleepOptions, measure), options, store, Provenance("ab_comparisons"))
    assert store.query("FROM benchmark_runs") == store.query("FROM benchmark_metrics") == []
    with store.connect() as connection:
        [comparison] = comparisons(connection)
    [row] = comparison.rows
    assert (row.verdict, row.ratio, row.a, row.b) == ("regression", *map(pytest.approx, (1.2, 10, 12)))
    html = page(comparison, None)
    assert "+20.0" in html
    assert "&lt;script&gt;x" in html
    assert "<script" not in html
    assert "<i>" not in html

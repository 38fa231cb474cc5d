import pytest

from perf_assets.errors import BadInputError
from perf_assets.history.compare import compare
from perf_assets_tests.history.builders import add_runs, noisy
from perf_assets_tests.imports.support import import_into, write


def compared(store, a, b):
    with store.connect() as connection:
        return compare(connection, a, b)


def test_ratios_come_worst_first_with_intervals(store):
    past = list(noisy((100, 20)))
    add_runs(store, {"better": [*past, 100, 50], "same": [*past, 100, 101], "worse": [*past, 100, 150]})
    found = compared(store, "r20", "r21")
    assert [(each.name, each.verdict, each.ratio) for each in found] == [
        ("worse", "regression", 1.5),
        ("same", "within noise", 1.01),
        ("better", "improvement", 0.5),
    ]
    assert 1.38 < found[0].low < 1.46 < 1.54 < found[0].high < 1.63


def test_a_small_regression_comes_before_a_large_swing_within_noise(store):
    add_runs(store, {"wild": [*noisy((100, 20), noise=0.5), 100, 150], "calm": [*noisy((100, 20)), 100, 115]})
    assert [(each.name, each.verdict) for each in compared(store, "r20", "r21")] == [
        ("calm", "regression"),
        ("wild", "within noise"),
    ]


def test_intervals_cover_the_truth_about_95_times_in_100(store):
    add_runs(store, {f"m{seed}": noisy((100, 12), noise=0.05, seed=seed) for seed in range(400)})
    assert 370 <= sum(each.low < 1 < each.high for each in compared(store, "r3", "r11")) <= 394


def test_repeated_runs_stand_in_for_history(store):
    add_runs(store, {"latency": [100, 101]}, revision="a")
    add_runs(store, {"latency": [150, 151]}, revision="b", first=2)
    [found] = compared(store, "a", "b")
    assert (found.verdict, found.runs_a, found.runs_b) == ("regression", 2, 2)


def test_one_runs_samples_give_no_certainty(store, tmp_path):
    for name, level in (("before", 1.0), ("after", 1.1)):
        results = [{"command": "make", "times": list(noisy((level, 1000), noise=0.001))}]
        import_into(store, write(tmp_path / f"{name}.json", {"results": results}))
    [found] = compared(store, "before", "after")
    assert (found.verdict, found.ratio) == ("uncertain", pytest.approx(1.1))
    assert found.high - found.low > 0.01


def test_a_zero_has_no_ratio(store):
    add_runs(store, {"errors": [0, 0, 0, 0, 0, 7]})
    [found] = compared(store, "r0", "r5")
    assert (found.verdict, found.ratio, found.low) == ("regression", None, None)


def test_a_side_may_be_the_start_of_a_hash_or_a_run(store):
    add_runs(store, {"latency": [10]}, revision="abc1234def")
    add_runs(store, {"latency": [20, 40]}, revision="fed4321cba", first=1)
    assert compared(store, "abc1", "suite-2")[0].ratio == 4


@pytest.mark.parametrize(
    ("b", "message"),
    [("r0", "the same runs"), ("r9", "no revision 'r9'. Some are: r0"), ("r1", "share no name"), ("r2", "It broke")],
)
def test_what_cannot_be_compared(store, b, message):
    add_runs(store, {"latency": [1]})
    add_runs(store, {"other": [1]}, first=1, environment={"cores": 64})
    add_runs(store, {"latency": [1]}, first=2, error="It broke.")
    with pytest.raises(BadInputError, match=message):
        compared(store, "r0", b)


def test_runs_whose_settings_differ_are_paired_by_name(store, caplog):
    caplog.set_level("INFO", "perf_assets")
    add_runs(store, {"latency": [100, 101]}, revision="a", parameters={"replicas": 1})
    add_runs(store, {"latency": [0.2, 0.202]}, revision="b", first=2, parameters={"replicas": 4}, unit="s")
    [found] = compared(store, "a", "b")
    assert (found.verdict, found.ratio) == ("regression", pytest.approx(2))
    assert "replicas 1 against 4" in caplog.text
    assert compared(store, "suite-0", "suite-2")[0].b == pytest.approx(200)

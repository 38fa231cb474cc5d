"""What each suite will do, known without a cluster."""

import asyncio
import re
from dataclasses import replace

import pytest

from perf_assets.benchmarks.ray.controller import ControllerOptions, health_measurements
from perf_assets.benchmarks.ray.measuring import measure, payload
from perf_assets.benchmarks.ray.placement import PlacementOptions
from perf_assets.benchmarks.ray.serve import CaseOptions
from perf_assets.errors import BadInputError
from perf_assets_tests.ray import names


def metric_names(options):
    async def refuse():
        raise ConnectionError

    outcomes = [asyncio.run(measure(case, replace(options, rate_s=0.01), refuse)) for case in options.cases()]
    return [name for outcome in outcomes for case in outcome.measurements for name in case.statistics]


def test_the_expected_names_are_those_of_rays_script(shared):
    listed = re.findall(r"^- ((?:http|grpc|handle|controller)_\w+)$", (shared / "notes/ray.md").read_text(), re.M)
    assert set(listed) == names.SERVE | {f"controller_{metric}_N_replicas" for metric in names.HEALTH}


@pytest.mark.parametrize("profile", ["quick", "full"])
def test_both_profiles_give_all_94_names_once(profile):
    found = metric_names(CaseOptions.of({"profile": profile}))
    assert len(names.SERVE) == 94
    assert len(found) == len(set(found))
    assert {name for name in found if "fixed_rate" not in name and "first_token" not in name} == names.SERVE


def test_a_protocol_alone_or_a_kind_alone_selects_cases_of_the_same_series():
    grpc, streaming = CaseOptions(protocols=("grpc",)), CaseOptions(kinds=("streaming",))
    assert [case.protocol for case in grpc.cases()] == ["grpc"] * 10
    assert tuple(case.name for case in streaming.cases()) == names.STREAMS
    assert grpc.series_parameters == streaming.series_parameters != CaseOptions(trials=4).series_parameters


def test_two_concurrencies_at_one_limit_get_different_names():
    options = CaseOptions(protocols=("http",), kinds=("throughput",), pairs=("5:1", "5:50", " 5 : 50", "1000:8"))
    assert [case.name for case in options.cases() if case.app.workload == "noop"] == [
        "http_1_concurrency",
        "http_50_concurrency",
        "http_1_000_max_ongoing_requests",
    ]


def test_the_full_profile_has_the_sizes_of_rays_script_unless_one_is_given():
    options = CaseOptions.of({"profile": "full", "trials": None, "tokens": 7})
    assert (options.requests, options.trials, options.trial_s, options.http_streams, options.tokens) == (
        500,
        50,
        5,
        500,
        7,
    )
    assert 80 * 60 < CaseOptions.of({"profile": "full"}).expected_s < 120 * 60
    assert [len(payload(case)) for case in options.cases()[:3]] == [0, 1_000_000, 10_000_000]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"requests": 0}, r"--requests \(requests in the Launchpad\) is 0"),
        ({"trial_s": float("nan")}, "trial_s .* is nan"),
        ({"pairs": ["5x100"]}, "'5x100' is not MAX_ONGOING:CONCURRENCY"),
        ({"pairs": ["5:0"]}, "from 1 to 20,000"),
        ({"protocols": ["ftp"]}, "Choose from http, grpc, handle"),
        ({"kinds": []}, "kinds .* is empty"),
        ({"protocols": ["grpc"], "kinds": ["streaming"]}, "no streaming case for gRPC"),
    ],
)
def test_a_bad_size_is_refused_by_name(given, message):
    with pytest.raises(BadInputError, match=message):
        CaseOptions.of(given)


@pytest.mark.parametrize(
    ("target", "nodes", "memory", "reason"),
    [
        (2, [2], 1e12, None),
        (4, [2], 1e12, "4 replicas and their backends need 2.6 CPUs, and 2 are free."),
        (64, [96], 1e12, "The nodes hold 34 replicas, at no more than 34 on each."),
        (64, [48, 48], 8e9, "64 replicas need about 12.8 GB, and 8.0 GB are free."),
        (8192, [8] * 241, 1e13, None),
    ],
)
def test_a_target_that_does_not_fit_has_a_reason(target, nodes, memory, reason):
    free = {"CPU": sum(nodes), "memory": memory}
    assert ControllerOptions.of({"profile": "full"}).why_not(target, nodes, free) == reason
    assert ControllerOptions(cluster_grows=True).why_not(target, nodes, free) is None


def test_loops_are_counted_between_samples_and_an_empty_window_is_no_zero():
    window, empty = {"mean": 2.0, "std": 0.0, "min": 2.0, "max": 2.0}, dict.fromkeys(("mean", "std", "min", "max"), 0)
    readings = [
        {"timestamp": at, "num_control_loops": loops, "handle_metrics_delay_ms": delays, "loops_per_second": 99}
        for at, loops, delays in [(100, 1000, window), (102, 1016, empty), (104, 1024, window)]
    ]
    assert {case.name: case.values for case in health_measurements(4, 1.5, [4, 3], readings) if case.values} == {
        "controller_autoscale_duration_s_4_replicas": [1.5],
        "controller_actual_replicas_4_replicas": [4, 3],
        "controller_loops_per_second_4_replicas": [8, 4],
        "controller_handle_metrics_delay_mean_ms_4_replicas": [2],
    }


def test_churn_makes_every_group_and_follows_its_seed():
    options = PlacementOptions.of({"profile": "full", "groups": 668})
    launches = options.launches()
    assert [(len(launch.actions), launch.inherited) for launch in launches] == [(223, 67), (223, 67), (222, 67)]
    assert [launch.actions.count("actor") for launch in launches] == [5, 5, 5]
    assert 280 < sum(launch.actions.count("remove") for launch in launches) < 390
    assert launches == options.launches() != replace(options, seed=1).launches()

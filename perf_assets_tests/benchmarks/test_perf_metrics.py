import json

import pytest

from perf_assets.benchmarks.model import Measurement
from perf_assets.benchmarks.recorder import recording
from perf_assets.store import Provenance


def record(store, suite, *measurements, **ending):
    with recording(store, Provenance("suite"), suite, "v1", {}) as recorder:
        recorder.add(*measurements)
    if ending:
        vars(recorder.run).update(ending)
        recorder.save()
    return recorder.run.run_id


def test_a_run_is_exported_in_the_format_of_rays_release_tests(cli, store, tmp_path):
    run_id = record(
        store,
        "placement-groups",
        Measurement.mean("avg_pg_create_time_ms", "ms", "lower", [1, 3]),
        Measurement("rate", "requests/s", "higher", {"best": "max", "rate_std": "std"}, [10, 20]),
        Measurement("loop", "s", None, {"loop_std": "std"}, [1, 1]),
    )
    record(store, "serve", Measurement.mean("newer", "s", "lower", [1]))
    cli("export", "perf-metrics", run_id, "--output", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == {
        "success": 1,
        "avg_pg_create_time_ms": 2,
        "perf_metrics": [
            {
                "perf_metric_name": "avg_pg_create_time_ms",
                "perf_metric_value": 2,
                "perf_metric_type": "LATENCY",
                "perf_metric_std": 1,
                "perf_metric_sample_size": 2,
            },
            {"perf_metric_name": "best", "perf_metric_value": 20, "perf_metric_type": "THROUGHPUT"},
            {"perf_metric_name": "rate_std", "perf_metric_value": 5, "perf_metric_type": "THROUGHPUT"},
            {"perf_metric_name": "loop_std", "perf_metric_value": 0, "perf_metric_type": "LATENCY"},
        ],
    }


@pytest.mark.parametrize(
    ("ending", "status"), [({"error": "It died."}, "failed"), ({"unfinished": "cancelled"}, "cancelled")]
)
def test_the_newest_run_is_the_default_and_a_failure_is_not_hidden(cli, store, ending, status):
    record(store, "serve", Measurement.mean("x", "s", "lower", [1]))
    record(store, "serve", Measurement.mean("x", "s", "lower", [2]))
    record(store, "other", Measurement.mean("x", "s", "lower", [3]), **ending)
    assert json.loads(cli("export", "perf-metrics", "serve").stdout)["perf_metrics"][0]["perf_metric_value"] == 2
    newest = cli("export", "perf-metrics")
    assert json.loads(newest.stdout)["success"] == 0
    assert f"{status}, so it may lack metrics" in newest.stderr


def test_an_unknown_run_is_bad_input(cli):
    assert "no run to export yet" in cli("export", "perf-metrics", status=2).stderr
    assert "no run or suite" in cli("export", "perf-metrics", "it's", status=2).stderr

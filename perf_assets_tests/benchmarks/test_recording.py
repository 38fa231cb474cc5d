"""From samples to rows, whatever way a run ends."""

import pytest

from perf_assets.benchmarks.model import Measurement, fingerprint
from perf_assets.benchmarks.recorder import recording
from perf_assets.benchmarks.summaries import summarise
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.store import Provenance

DONE = Measurement.mean("done", "s", "lower", [1, 3])


def recorded(store, revision=None):
    return recording(store, Provenance("serve"), "serve", revision, {"requests": 5})


def test_percentiles_are_interpolated():
    metrics = summarise(Measurement.latency("http", [50, 10, 30, 20, 40]))
    assert {metric.name: metric.value for metric in metrics} == pytest.approx(
        {"http_p50_latency": 30, "http_p90_latency": 46, "http_p95_latency": 48, "http_p99_latency": 49.6}
    )


def test_the_deviation_is_the_population_one_and_has_no_direction():
    rates = Measurement("x", "requests/s", "higher", {"avg": "mean", "std": "std"}, [2, 4, 4, 4, 5, 5, 7, 9])
    assert [(metric.value, metric.better, metric.std, metric.sample_size) for metric in summarise(rates)] == [
        (5, "higher", 2, 8),
        (2, None, None, 8),
    ]


def test_fingerprints_ignore_order_but_not_values():
    assert fingerprint({"a": 1, "b": 2}) == fingerprint({"b": 2, "a": 1}) != fingerprint({"a": 1, "b": 3})


def test_a_run_keeps_its_samples_and_its_errors(store):
    with recorded(store, "v1") as recorder:
        recorder.add(Measurement.latency("http", [7], ["refused"]))
        recorder.skip("grpc", "No proxy.")
    assert store.query("SELECT status, revision, parameters, skipped FROM benchmark_runs") == [
        {"status": "succeeded", "revision": "v1", "parameters": '{"requests": 5}', "skipped": '{"grpc": "No proxy."}'}
    ]
    assert store.query("SELECT value, error FROM benchmark_samples ORDER BY value") == [
        {"value": 7, "error": None},
        {"value": None, "error": "refused"},
    ]


def test_a_finished_case_is_on_disk_before_the_run_ends(store):
    with recorded(store) as recorder:
        recorder.add(DONE)
        assert store.query("SELECT status, error, value FROM benchmark_runs JOIN benchmark_metrics USING (run_id)") == [
            {"status": "running", "error": None, "value": 2}
        ]
    assert store.query("SELECT count(*) AS n FROM benchmark_samples") == [{"n": 2}]


@pytest.mark.parametrize(
    ("cause", "status", "reason"),
    [
        (KeyboardInterrupt(), "cancelled", None),
        (RunFailedError("It hung."), "failed", "It hung."),
        (KeyError(1), "failed", "KeyError: 1"),
    ],
)
def test_a_stopped_run_says_why_and_keeps_what_it_finished(store, cause, status, reason):
    def stop():
        with recorded(store) as recorder:
            recorder.add(DONE)
            raise cause

    with pytest.raises(type(cause)):
        stop()
    assert store.query("SELECT status, error, name FROM benchmark_runs JOIN benchmark_metrics USING (run_id)") == [
        {"status": status, "error": reason, "name": "done"}
    ]


def test_a_case_that_only_failed_fails_the_run_and_has_no_metric(store):
    with pytest.raises(RunFailedError, match="Every call of http_latency failed: refused"), recorded(store) as recorder:
        recorder.add(Measurement.latency("http", [], ["refused"]))
    assert store.query("FROM benchmark_metrics") == []


def test_input_that_is_refused_before_any_result_leaves_no_run(store):
    def refuse():
        with recorded(store) as recorder:
            recorder.save()
            raise BadInputError("No such app.")

    with pytest.raises(BadInputError):
        refuse()
    assert store.query("FROM benchmark_runs") == []

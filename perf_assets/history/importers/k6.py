"""k6's summary at the end of a test: from `--summary-export`, or what `handleSummary` is given."""

from typing import Any

import msgspec

from perf_assets.benchmarks.model import Better
from perf_assets.history.importers.result import Result

FORMAT = "k6"
DIRECTIONS: dict[str, Better] = {
    **dict.fromkeys(["http_reqs", "iterations", "checks"], "higher"),
    **dict.fromkeys(["http_req_failed", "dropped_iterations"], "lower"),
}
# `--summary-export` does not say which trends are times.
TIMES = {"http_req_duration", "http_req_waiting", "iteration_duration", "group_duration", "grpc_req_duration"}
# The test's settings, and phases that tell of the client more than of the service.
LEFT_OUT = {"vus", "vus_max", "data_sent", "data_received"} | {
    f"http_req_{phase}" for phase in ("blocked", "connecting", "tls_handshaking", "sending", "receiving")
}


class _File(msgspec.Struct):
    metrics: dict[str, dict[str, Any]]


def recognises(document: dict[str, Any]) -> bool:
    match document:
        case {"metrics": {"data_sent": _} | {"iterations": {"count": _} | {"values": _}}}:
            return True
    return "metrics" in document and "root_group" in document


def read(document: dict[str, Any]) -> Result:
    result = Result(FORMAT, default_suite=FORMAT)
    for name, metric in sorted(msgspec.convert(document, _File).metrics.items()):
        untagged = name.partition("{")[0]
        if untagged in LEFT_OUT:
            continue
        given = {key: value for key, value in metric.items() if key != "thresholds"}
        values = msgspec.convert(given.get("values", given), dict[str, float | None], strict=False)
        better = DIRECTIONS.get(untagged)
        if "passes" in values:
            result.add(name, values.get("rate", values.get("value")), None, better)
        elif "rate" in values:
            result.add(f"{name} rate", values["rate"], "1/s", better)
        elif "value" in values:
            result.add(name, values["value"])
        # k6 gives zeros for a trend without samples.
        elif any(values.values()):
            is_time = untagged in TIMES or metric.get("contains") == "time"
            for statistic in sorted(values.keys() - {"min", "max", "count"}):
                result.add(f"{name} {statistic}", values[statistic], *(("ms", "lower") if is_time else ()))
    return result

"""Runs a suite on a cluster, and records what it reports."""

import logging
import uuid
from contextlib import closing
from dataclasses import asdict

from perf_assets.benchmarks.model import Measurement
from perf_assets.benchmarks.plan import Plan
from perf_assets.benchmarks.recorder import Recorder
from perf_assets.engines.ray.child import events_of
from perf_assets.engines.ray.clusters import Embedded, Existing
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.text import counted

log = logging.getLogger(__name__)


def run_suite(cluster: Embedded | Existing, plan: Plan, recorder: Recorder) -> list[str]:
    """Returns what the suite found to have leaked, if it looks for leaks."""
    log.info("Expect %s to take %s.", plan.suite, plan.expected_length)
    run, leaks = recorder.run, []
    run.client_cpu_s = 0.0
    recorder.save()
    job = {"suite": plan.suite, "plan": asdict(plan), "name": f"perf-assets-{uuid.uuid4().hex[:12]}"}
    with closing(events_of(cluster, job)) as reported:
        for event in reported:
            match event:
                case {"event": "cluster"}:
                    run.environment |= event["environment"]
                    run.versions |= event["versions"]
                    run.revision = run.revision or run.versions["ray"]
                    run.load_average = event["load_average"]
                case {"event": "environment"}:
                    run.environment |= event["facts"]
                case {"event": "measured"}:
                    run.client_cpu_s += event["client_cpu_s"]
                    _record(recorder, [Measurement(**fields) for fields in event["measurements"]])
                case {"event": "skipped"}:
                    log.warning("Skipped %s. %s", event["case"], event["reason"])
                    recorder.skip(event["case"], event["reason"])
                case {"event": "notice"}:
                    log.warning(event["text"])
                case {"event": "leaked"}:
                    leaks += event["leaks"]
                case {"event": "failed"}:
                    raise (BadInputError if event["bad_input"] else RunFailedError)(event["reason"])
    if not run.measurements:
        raise RunFailedError(f"Nothing could be measured. {next(iter(run.skipped.values()), '')}")
    return leaks


def _record(recorder: Recorder, measurements: list[Measurement]) -> None:
    for case in measurements:
        if case.errors:
            log.warning("%s of %s failed. The first: %s", counted(len(case.errors), "call"), case.name, case.errors[0])
    recorder.add(*measurements)

"""Runs a suite on a cluster, and records what it reports."""

import logging
import math
import shutil
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from perf_assets.benchmarks.model import Measurement
from perf_assets.benchmarks.options import absolute
from perf_assets.benchmarks.ray.cluster import RayCluster
from perf_assets.benchmarks.recorder import Recorder
from perf_assets.engines.ray.child import events_of
from perf_assets.engines.ray.job import Job
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.settings import variable
from perf_assets.text import counted

log = logging.getLogger(__name__)


def run_job(
    cluster: RayCluster,
    job: Job,
    recorder: Recorder,
    expected_s: float | None = None,
    on_event: Callable[[dict[str, Any]], object] = lambda event: None,
) -> None:
    """`on_event` gets the events that are the driver's own."""
    run, cluster = recorder.run, _checked(cluster)
    if expected_s:
        minutes = math.ceil(expected_s / 60)
        log.info("Expect %s to take %s.", run.suite, "up to a minute" if minutes == 1 else f"about {minutes} minutes")
    run.client_cpu_s = 0.0
    recorder.save()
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
                    if not event.get("series", True):
                        run.incidental |= set(event["facts"])
                case {"event": "measured"}:
                    run.client_cpu_s += event["client_cpu_s"]
                    _record(recorder, [Measurement(**fields) for fields in event["measurements"]])
                case {"event": "skipped"}:
                    log.warning("Skipped %s. %s", event["case"], event["reason"])
                    recorder.skip(event["case"], event["reason"])
                case {"event": "notice"}:
                    log.warning(event["text"])
                case {"event": "checked"}:
                    recorder.check(event["name"], event["problems"])
                case {"event": "failed"}:
                    raise (BadInputError if event["bad_input"] else RunFailedError)(event["reason"])
                case _:
                    on_event(event)
    if not (run.measurements or run.reported or run.error):
        raise RunFailedError(f"Nothing could be measured. {next(iter(run.skipped.values()), '')}")


def _checked(cluster: RayCluster) -> RayCluster:
    """With the full path of an embedded cluster's Python."""
    if cluster.address:
        if (token := variable("RAY_AUTH_TOKEN")) and not (token.isascii() and token.isprintable()):
            raise BadInputError("RAY_AUTH_TOKEN holds a line break or a character beyond ASCII. Copy it again.")
        return cluster
    if not (python := shutil.which(Path(cluster.python or sys.executable).expanduser())):
        raise BadInputError(
            f"{cluster.python} is not a program. Give {cluster.named('python')} a Python 3.11+ that has ray[serve]."
        )
    return replace(cluster, python=absolute(python))


def _record(recorder: Recorder, measurements: list[Measurement]) -> None:
    for case in measurements:
        if case.errors:
            log.warning("%s of %s failed. The first: %s", counted(len(case.errors), "call"), case.name, case.errors[0])
    recorder.add(*measurements)

"""Runs a suite on a cluster, and records what it reports."""

import json
import logging
import os
import queue
import shutil
import subprocess
import sys
import threading
import time
import uuid
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any, ClassVar
from urllib.parse import urlsplit

from perf_assets.benchmarks.model import Measurement
from perf_assets.benchmarks.plan import Plan
from perf_assets.benchmarks.recorder import Recorder
from perf_assets.engines.ray import events
from perf_assets.engines.ray.bundle import PACKAGE
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.text import counted

log = logging.getLogger(__name__)

# Variables with which Ray would turn to another cluster than the one it is given.
FOREIGN = ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "RAY_AUTH_", "RAY_JOB_", "RAY_REDIS_", "RAY_SERVE_DEFAULT_HTTP_")


@dataclass
class Embedded:
    """A cluster of our own on this machine, of the Ray that `python` has."""

    child: ClassVar = "keeper"
    variables: ClassVar[dict[str, str]] = {}

    python: str = sys.executable
    timeout_s: float = 180

    def __post_init__(self) -> None:
        if not (found := shutil.which(self.python)):
            raise BadInputError(f"{self.python} is not a program. Name a Python 3.11+ that has ray[serve].")
        self.python = str(Path(found).absolute())


@dataclass
class Existing:
    """Somebody's cluster, reached through the Jobs API of its dashboard."""

    child: ClassVar = "submit"
    # Ray's client then sends our token or none, and never the one of a cluster on this machine.
    variables: ClassVar = {"RAY_AUTH_MODE": "disabled"}

    address: str
    token: str | None = field(default=None, repr=False)
    timeout_s: float = 180

    def __post_init__(self) -> None:
        try:
            url = urlsplit(self.address)
            usable = url.scheme in ("http", "https") and url.hostname and url.port != 0 and "@" not in url.netloc
        except ValueError:
            usable = False
        if not usable:
            raise BadInputError(
                "The Ray address must be the dashboard's URL, such as http://127.0.0.1:8265, with no password in it."
            )
        if self.token and not (self.token.isascii() and self.token.isprintable()):
            raise BadInputError("The Ray token holds a line break or a character beyond ASCII. Copy it again.")


def run_suite(cluster: Embedded | Existing, plan: Plan, recorder: Recorder) -> list[str]:
    """Returns what the suite found to have leaked, if it looks for leaks."""
    log.info("Expect %s to take %s.", plan.suite, plan.expected_length)
    run, leaks = recorder.run, []
    run.client_cpu_s = 0.0
    recorder.save()
    job = {"suite": plan.suite, "plan": asdict(plan), "name": f"perf-assets-{uuid.uuid4().hex[:12]}"}
    with closing(_events(cluster, job)) as reported:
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


def _events(cluster: Embedded | Existing, job: Mapping[str, Any]) -> Generator[dict[str, Any], None, None]:
    """The events of a child process. Closing its input, as our death also does, tells it to clean up and end."""
    child = subprocess.Popen(
        [sys.executable, "-m", f"perf_assets.engines.ray.{cluster.child}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        cwd=PACKAGE.parent,
        env={name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)} | cluster.variables,
        start_new_session=True,
    )
    assert child.stdin
    assert child.stdout
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_pump, args=(child.stdout, lines), daemon=True).start()
    try:
        print(json.dumps({**asdict(cluster), "job": job}), file=child.stdin, flush=True)
        yield from _on_time(lines, cluster.timeout_s)
    finally:
        with suppress(BrokenPipeError):
            child.stdin.close()
        child.wait()


def _pump(output: IO[str], lines: queue.SimpleQueue[str]) -> None:
    with output:
        for line in output:
            lines.put(line)
    lines.put("")


def _on_time(lines: queue.SimpleQueue[str], within_s: float) -> Iterator[dict[str, Any]]:
    doing, since = "Starting", time.monotonic()
    other_output: deque[str] = deque(maxlen=3)
    while True:
        try:
            line = lines.get(timeout=max(0, since + within_s - time.monotonic()))
        except queue.Empty:
            raise RunFailedError(
                f"{doing}: not done after {within_s:.0f} s. Check the cluster's health and free resources."
            ) from None
        if not line:
            raise RunFailedError(f"{doing}: Ray's driver ended early. Its last output: {' '.join(other_output)}")
        match events.parse(line):
            case None if line.strip():
                other_output.append(line.strip()[-300:])
            case {"event": "finished"}:
                return
            case {"event": "step", "doing": doing, "within_s": within_s, "shown": shown}:
                since = time.monotonic()
                log.log(logging.INFO if shown else logging.DEBUG, doing)
            case dict() as event:
                yield event

"""A suite whose options say how it ends. Its measurements are synthetic."""

import os
import signal
import time
from dataclasses import dataclass
from typing import Literal

from perf_assets.benchmarks.model import Measurement
from perf_assets.benchmarks.options import Options, SuiteOptions, absolute, option, resource
from perf_assets.benchmarks.suite import Suite
from perf_assets.errors import NotConfiguredError, RunFailedError
from perf_assets.store import Column, Table

NOTES = Table("scripted_notes", "What the suite was given.", (Column("note", "VARCHAR", "An option's value."),))


@dataclass(frozen=True)
class Server(Options):
    """A server that is never called."""

    endpoint: str = option("here", "Its address.", variable="SCRIPTED_ENDPOINT")
    retries: int = option(1, "Attempts.", variable="SCRIPTED_RETRIES", least=0)
    ca_file: str | None = option(None, "A certificate.", from_cli=absolute)


@dataclass(frozen=True)
class ScriptedOptions(SuiteOptions):
    ending: Literal["succeed", "fail", "leak", "wait", "die", "unconfigured"] = option(
        "succeed", "How it ends.", positional=True, series=False
    )
    cases: int = option(1, "Cases to report.", full=30)
    levels: tuple[int, ...] = option((1, 4), "Levels.", flag="--level -l", most=100)
    parameters: dict[str, str] = option({}, "Parameters.", flag="--param")
    warm: bool = option(True, "Warm up.")
    limit: float | None = option(None, "A limit.")
    server: Server = resource(Server)


def measure(options, recorder):
    if options.ending == "unconfigured":
        raise NotConfiguredError("No server is configured.")
    recorder.other_tables[NOTES] = [{"note": f"{name}={value}"} for name, value in options.parameters.items()]
    name = f"{options.ending}_case_with_a_name_as_long_as_any_of_the_serve_suite"
    recorder.add(*(Measurement.latency(f"{name}_{case}", [10, 20, 30]) for case in range(options.cases)))
    recorder.check("no_leak", ["a socket"] if options.ending == "leak" else [])
    if options.ending == "fail":
        raise RunFailedError("The server went away.")
    if options.ending == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    while options.ending == "wait":
        time.sleep(0.1)


suite = Suite(
    "scripted",
    "Ends as it is told to.",
    ScriptedOptions,
    measure,
    key_metrics=("*_0_p50_latency",),
    tables=(NOTES,),
    checks={"no_leak": "Nothing leaked."},
)

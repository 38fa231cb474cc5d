"""Deploys the user's own Serve app, and loads it through the proxy."""

import inspect
from importlib import import_module
from itertools import count
from typing import Any

import ray
from ray.serve import Application

from perf_assets.benchmarks.http.measure import measure_url
from perf_assets.benchmarks.http.result import Result
from perf_assets.benchmarks.ray.serve_options import AppOptions
from perf_assets.engines.ray import events
from perf_assets.engines.ray.job import Job
from perf_assets.engines.ray.proxy import Proxy
from perf_assets.errors import BadInputError
from perf_assets.suites.drivers.overrides import override, refuse_if_too_large
from perf_assets.suites.drivers.workloads import deployed

SILENCE_S = 120


def run(job: Job) -> None:
    (options, mix), proxy = job.options, Proxy(job.serve)
    if reason := proxy.unavailable.get("http"):
        raise BadInputError(f"The app cannot be reached over HTTP. {reason}")
    start_s, checkpoints = options.ray.timeout_s, count(1)

    def progress(line: str) -> None:
        events.step(f"Loading {options.app}", SILENCE_S + options.timeout_s, shown=False)
        events.emit("progress", line=line)

    def checkpoint(result: Result) -> None:
        # Only the 1st, 2nd, 4th and so on: a job's output is fetched whole at every poll.
        if next(checkpoints).bit_count() == 1:
            events.emit("result", result=result)

    url = options.url(proxy.url(job.name))
    # A variable that is missing is said now, not after a large model has loaded.
    mix.target(url)
    events.step(f"Deploying {options.app}", start_s)
    app = _application(options)
    if hasattr(app, "_bound_deployment"):
        override(app, options.override_values())
        if not options.ray.address:
            refuse_if_too_large(app, ray.cluster_resources())
    elif options.overrides:
        raise BadInputError(f"{options.named('overrides')} does not work with Ray {ray.__version__}.")
    with deployed(app, job.name, routed=True, deploy_s=start_s):
        proxy.wait_for_route(job.name)
        result = measure_url(url, options, mix, progress, checkpoint)
        events.emit("result", result=result)


def _application(options: AppOptions) -> Application:
    module, _, name = str(options.app).partition(":")
    named = f"{options.named('app')} is {options.app}"
    try:
        found: Any = getattr(import_module(module), name)
        if inspect.isfunction(found):
            return _built(found, options.app_args)
    except Exception as error:
        is_missing = isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}.")
        cause = " ".join(str(error).split())[:300].rstrip(".") + "."
        advice = f" Give its folder as {options.named('app_dir')}." if is_missing else ""
        raise BadInputError(f"{named}, which cannot be loaded. {type(error).__name__}: {cause}{advice}") from None
    if not isinstance(found, Application):
        raise BadInputError(f"{named}, a {type(found).__name__}. Name what a deployment's bind() returns.")
    if options.app_args:
        raise BadInputError(f"{named}, which is built already. {options.named('app_args')} is for a builder function.")
    return found


def _built(builder: Any, arguments: dict[str, str]) -> Application:
    """As `serve run` calls a builder: with a dictionary, or with the Pydantic model that it is annotated with."""
    [parameter] = inspect.signature(builder, eval_str=True).parameters.values()
    app = builder(getattr(parameter.annotation, "model_validate", dict)(arguments))
    if not isinstance(app, Application):
        raise TypeError(f"the builder returned a {type(app).__name__}, not what a deployment's bind() returns")
    return app

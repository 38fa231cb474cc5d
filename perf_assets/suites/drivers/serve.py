"""Runs the `serve` suite. HTTP and gRPC load comes from the driver, and handle load from a deployment."""

import asyncio
import time
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import grpc
import uvloop
from google.protobuf.wrappers_pb2 import StringValue
from ray import serve
from ray.serve.handle import DeploymentHandle

from perf_assets.benchmarks.http_client import HttpClient
from perf_assets.benchmarks.load import count_tokens
from perf_assets.benchmarks.ray.measuring import Outcome, measure, payload
from perf_assets.benchmarks.ray.serve import TOKEN, Case, CaseOptions
from perf_assets.engines.ray import events
from perf_assets.engines.ray.grpc_service import METHOD, SERVICE
from perf_assets.engines.ray.job import Job
from perf_assets.engines.ray.proxy import Proxy
from perf_assets.errors import RunFailedError
from perf_assets.suites.drivers.workloads import Quiet, application, bind, deployed

# The owner saves each case as it ends, and on an embedded cluster shares the CPUs.
PAUSE_S = 0.1


class HandleLoad(Quiet):
    async def __call__(self, case: Case, options: CaseOptions, app_name: str) -> Outcome:
        handle: Any = await asyncio.to_thread(serve.get_app_handle, app_name)
        arguments = [payload(case)] if case.payload_size else []

        async def choose_and_dispatch() -> None:
            async with handle.choose_replica() as replica:
                await handle.dispatch(replica)

        if case.kind == "streaming":
            stream = handle.options(stream=True).stream
            return await measure(case, options, lambda: count_tokens(stream.remote()))
        call = choose_and_dispatch if case.choose_dispatch else partial(handle.remote, *arguments)
        return await measure(case, options, call)


async def _measure_http(proxy: Proxy, case: Case, options: CaseOptions, name: str) -> Outcome:
    with closing(HttpClient(proxy.host, proxy.http_port, f"/{name}", payload(case).encode())) as client:
        call = partial(client.stream, len(TOKEN)) if case.kind == "streaming" else client.get
        return await measure(case, options, call)


async def _measure_grpc(proxy: Proxy, case: Case, options: CaseOptions, name: str) -> Outcome:
    request = StringValue(value=payload(case)).SerializeToString()
    async with grpc.aio.insecure_channel(f"127.0.0.1:{proxy.grpc_port}", [("grpc.enable_http_proxy", 0)]) as channel:
        method = channel.unary_unary(f"/{SERVICE}/{METHOD}")
        return await measure(case, options, partial(method, request, metadata=(("application", name),)))


def run(job: Job) -> None:
    options, proxy = job.options, Proxy(job.serve)
    for protocol in proxy.unavailable.keys() & options.protocols:
        events.emit("skipped", case=protocol, reason=proxy.unavailable[protocol])
    cases = [case for case in options.cases() if case.protocol not in proxy.unavailable]
    if not hasattr(DeploymentHandle, "choose_replica"):
        for case in [case for case in cases if case.choose_dispatch]:
            events.emit("skipped", case=case.name, reason="This version of Ray has no choose_replica.")
            cases.remove(case)
    with ExitStack() as stack:
        if any(case.protocol == "handle" for case in cases):
            handle_load: Any = stack.enter_context(deployed(bind(HandleLoad), f"{job.name}-load"))
        done = 0
        # One app serves all of its cases, since deploying takes longer than a quick case.
        for number, app in enumerate(dict.fromkeys(case.app for case in cases)):
            name = f"{job.name}-{number}"
            # The loop closes first. Requests that an interrupt left in it would else reach whichever app has `/`.
            with (
                deployed(application(app, options), name, routed=True),
                asyncio.Runner(loop_factory=uvloop.new_event_loop) as loop,
            ):
                proxy.wait_for_route(name)
                for case in (case for case in cases if case.app == app):
                    done += 1
                    within_s = 20 * options.expected_case_s(case) + 12 * options.timeout_s + 30
                    events.step(f"[{done}/{len(cases)}] {case.name} {case.kind}", within_s)
                    if case.protocol == "handle":
                        outcome = handle_load.remote(case, options, name).result()
                    else:
                        through = _measure_http if case.protocol == "http" else _measure_grpc
                        outcome = loop.run(through(proxy, case, options, name))
                    events.measured(outcome.measurements, outcome.client_cpu_s)
                    if outcome.skipped:
                        events.emit("skipped", case=case.name, reason=f"failed: {outcome.skipped}")
                    if outcome.failure:
                        raise RunFailedError(outcome.failure)
                    time.sleep(PAUSE_S)

"""The deployments that the Serve suites measure."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from google.protobuf.wrappers_pb2 import StringValue
from ray import serve
from ray.serve import Application
from ray.serve.handle import DeploymentHandle
from starlette.responses import StreamingResponse

from perf_assets.benchmarks.ray.serve import TOKEN, App, CaseOptions
from perf_assets.engines.ray import events, ports
from perf_assets.errors import RunFailedError

DEPLOY_S = 180
# A reservation, not a limit. Small, so that a busy cluster has room; not zero, so that it stays off a CPU-less head.
REPLICA_CPUS = 0.1


class Quiet:
    """Logs no line for each request, as in Ray's own benchmarks."""

    def __init__(self, child: Any = None) -> None:
        logging.getLogger("ray.serve").setLevel(logging.WARNING)
        self.child = child


class Noop(Quiet):
    def __call__(self, *_: object) -> bytes:
        return b""

    async def grpc_call(self, request: StringValue) -> StringValue:
        return StringValue()


class Composed(Quiet):
    async def __call__(self, *_: object) -> Any:
        return await self.child.remote()

    async def grpc_call(self, request: StringValue) -> StringValue:
        await self.child.remote()
        return StringValue()


class Streamer(Quiet):
    def __init__(self, tokens: int, delay_s: float) -> None:
        super().__init__()
        self.tokens, self.delay_s = tokens, delay_s

    async def stream(self) -> AsyncIterator[bytes]:
        for _ in range(self.tokens):
            await asyncio.sleep(self.delay_s)
            yield TOKEN

    async def __call__(self, *_: object) -> StreamingResponse:
        return StreamingResponse(self.stream())


class Router(Quiet):
    def __init__(self, streamer: Any) -> None:
        super().__init__(streamer.options(stream=True))

    async def stream(self) -> AsyncIterator[bytes]:
        async for token in self.child.stream.remote():
            yield token

    async def __call__(self, *_: object) -> StreamingResponse:
        return StreamingResponse(self.stream())


class Blocker(Quiet):
    async def __call__(self) -> None:
        await asyncio.Event().wait()

    def record_autoscaling_stats(self) -> dict[str, float]:
        """By default only handles report to the controller, which leaves no replica's delay to measure."""
        return {"probe": 1.0}


def bind(workload: type, *arguments: object, cpus: float = REPLICA_CPUS, **options: Any) -> Application:
    deployment = serve.deployment(
        ray_actor_options={"num_cpus": cpus},
        graceful_shutdown_wait_loop_s=0.05,
        graceful_shutdown_timeout_s=1,
        **options,
    )
    application: Application = deployment(workload).bind(*arguments)
    return application


def application(app: App, options: CaseOptions) -> Application:
    room: dict[str, Any] = {"max_ongoing_requests": app.max_ongoing}
    if app.workload in ("noop", "model_comp"):
        noop = bind(Noop, **room)
        return noop if app.workload == "noop" else bind(Composed, noop, **room)
    streamer = bind(Streamer, options.tokens, options.token_delay_ms / 1000, **room)
    return streamer if app.workload == "streaming" else bind(Router, streamer, **room)


@contextmanager
def deployed(
    app: Application, name: str, *, routed: bool = False, deploy_s: float = DEPLOY_S, delete_s: float = 60
) -> Iterator["DeploymentHandle[Any]"]:
    """Runs an app under a name and route that nobody else has, and deletes that app alone."""
    try:
        events.step(f"Deploying {name}", deploy_s, shown=False)
        try:
            handle = serve.run(app, name=name, route_prefix=f"/{name}" if routed else None)
        except RuntimeError as error:
            raise RunFailedError(f"The app did not start. {_failures(name) or error}") from None
        ports.refuse_open_ports()
        yield handle
    finally:
        events.step(f"Deleting {name}", delete_s, shown=False)
        while name in serve.status().applications:
            # Serve stops waiting after a minute, which is too short for thousands of replicas.
            with suppress(TimeoutError):
                serve.delete(name)


def _failures(app_name: str) -> str:
    """Serve's error names only the deployments. Their statuses end with the cause, and are deleted with the app."""
    app = serve.status().applications.get(app_name)
    deployments = app.deployments.items() if app else ()
    failed = {name: each.message for name, each in deployments if each.status in ("DEPLOY_FAILED", "UNHEALTHY")}
    return " ".join(f"{name}: {message.strip().splitlines()[-1]}" for name, message in failed.items() if message)

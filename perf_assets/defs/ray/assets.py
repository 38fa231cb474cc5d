"""One asset for each Ray suite."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import dagster as dg
from pydantic import Field, create_model

from perf_assets.benchmarks.plan import Plan
from perf_assets.benchmarks.ray.controller import ControllerPlan
from perf_assets.benchmarks.ray.placement import PlacementPlan
from perf_assets.benchmarks.ray.serve import ServePlan
from perf_assets.benchmarks.tables import BENCHMARK_SAMPLES
from perf_assets.defs.benchmarks.suite import SuiteConfig, described_run, measuring
from perf_assets.defs.ray.resource import RayResource
from perf_assets.defs.store import StoreResource
from perf_assets.engines.ray.session import run_suite

NO_LEAK = "no_leaked_resources"
LEAKS_SHOWN = 5


def _config(plan: type[Plan]) -> type[SuiteConfig]:
    """A Launchpad field for each of the plan's settings. One that is left out takes the profile's size."""
    fields: dict[str, Any] = {}
    for name, setting in plan.settings().items():
        kind: Any = list[setting.item_type] if setting.is_list else setting.item_type  # type: ignore[name-defined]
        fields[name] = (kind | None, Field(default=None, description=setting.description))
    return create_model(f"{plan.__name__}Config", __base__=SuiteConfig, **fields)


if TYPE_CHECKING:
    ServeConfig = SuiteConfig
    ControllerConfig = SuiteConfig
    PlacementConfig = SuiteConfig
else:
    ServeConfig, ControllerConfig, PlacementConfig = map(_config, (ServePlan, ControllerPlan, PlacementPlan))


@dg.asset(group_name="ray", kinds={"ray"})
def serve(
    context: dg.AssetExecutionContext, config: ServeConfig, store: StoreResource, ray: RayResource
) -> dg.MaterializeResult[None]:
    """Ray Serve's latency, throughput and streaming over HTTP, gRPC and handles. Each materialisation adds a run."""
    plan, cluster = ServePlan.of(config.profile, dict(config)), ray.cluster()
    with measuring(context, store, config, plan.parameters) as recorder:
        run_suite(cluster, plan, recorder)
    return described_run(recorder)


@dg.asset(group_name="ray", kinds={"ray"})
def serve_controller(
    context: dg.AssetExecutionContext, config: ControllerConfig, store: StoreResource, ray: RayResource
) -> dg.MaterializeResult[None]:
    """The health of Serve's controller as a deployment scales up. Each materialisation adds a run."""
    from perf_assets.benchmarks.ray.charts import health_by_replicas

    plan, cluster = ControllerPlan.of(config.profile, dict(config)), ray.cluster()
    with measuring(context, store, config, plan.parameters) as recorder:
        run_suite(cluster, plan, recorder)
    return described_run(recorder, chart=health_by_replicas(recorder.published.tables[BENCHMARK_SAMPLES].to_pandas()))


@dg.asset(
    group_name="ray",
    kinds={"ray"},
    check_specs=[
        dg.AssetCheckSpec(NO_LEAK, asset="placement_groups", description="Removed groups gave their resources back.")
    ],
)
def placement_groups(
    context: dg.AssetExecutionContext, config: PlacementConfig, store: StoreResource, ray: RayResource
) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
    """How fast Ray creates, places and removes placement groups. Each materialisation adds a run."""
    plan, cluster = PlacementPlan.of(config.profile, dict(config)), ray.cluster()
    with measuring(context, store, config, plan.parameters) as recorder:
        leaks = run_suite(cluster, plan, recorder)
        check = dg.AssetCheckResult(passed=not leaks, metadata={"leaks": len(leaks), "first": leaks[:LEAKS_SHOWN]})
        if leaks:
            recorder.run.error = f"Resources leaked: {'; '.join(leaks[:LEAKS_SHOWN])}."
            yield check
    yield described_run(recorder, checks=[check])

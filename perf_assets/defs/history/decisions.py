import dagster as dg
from pydantic import Field

from perf_assets.benchmarks.model import Better
from perf_assets.defs.describe import declared, described
from perf_assets.defs.store import StoreResource, provenance
from perf_assets.errors import BadInputError
from perf_assets.history.policy import read_policy
from perf_assets.history.tables import ACCEPTED_SHIFTS, METRIC_DIRECTIONS

DIRECTIONS: dict[str | None, Better | None] = {"lower": "lower", "higher": "higher", "neither": None}


class AcceptConfig(dg.Config):
    revision: str | None = Field(default=None, description='The revision or branch. Quote a number: "2.50".')
    reason: str = Field(default="", description="Why the shift is acceptable. Required, unless with undo.")
    undo: bool = Field(default=False, description="Withdraw what was accepted for this revision.")
    suites: list[str] = Field(default=[], description="Only these suites.")
    metric: str = Field(default="*", description="Only this metric. * stands for any text.")
    base: str | None = Field(default=None, description="The branch or revision that it was checked against.")
    default_branch: str | None = Field(default=None, description="As it was checked. By default main or master.")
    statistic: str | None = Field(default=None, description="As it was checked: best, median or mean.")
    min_change: str | None = Field(default=None, description="As it was checked, such as 10%.")


class DirectionConfig(dg.Config):
    metric: str | None = Field(default=None, description="The metric. * stands for any text.")
    better: str | None = Field(default=None, description="lower, higher or neither.")
    suites: list[str] = Field(default=[], description="Only these suites.")


@dg.asset(group_name="history", kinds={"duckdb"}, metadata=declared(ACCEPTED_SHIFTS))
def accepted_shifts(
    context: dg.AssetExecutionContext, config: AcceptConfig, store: StoreResource
) -> dg.MaterializeResult[None]:
    """Regressions that someone accepted, each the start of a new baseline. Without a revision, nothing changes."""
    from perf_assets.history.decisions import acceptances, amend, withdrawals

    data, added, removed = store.open(), [], []
    if config.revision is None:
        if config.reason or config.undo:
            raise BadInputError("Give the revision to accept, in the field `revision`.")
    elif config.undo:
        removed = withdrawals(data, config.revision, config.suites, config.metric)
    else:
        policy = read_policy(config.default_branch, config.statistic, config.min_change)
        added = acceptances(data, config.revision, config.reason, config.suites, config.metric, config.base, policy)
    published = amend(data, ACCEPTED_SHIFTS, added, removed, provenance(context, settings=config.model_dump()))
    return described(published, ACCEPTED_SHIFTS, accepted=len(added), withdrawn=len(removed))


@dg.asset(group_name="history", kinds={"duckdb"}, metadata=declared(METRIC_DIRECTIONS))
def metric_directions(
    context: dg.AssetExecutionContext, config: DirectionConfig, store: StoreResource
) -> dg.MaterializeResult[None]:
    """Which way is better for a metric, where someone said so. Without a metric, nothing changes."""
    from perf_assets.history.decisions import amend, directions

    data, added = store.open(), []
    if config.metric is not None and config.better in DIRECTIONS:
        added = directions(data, config.metric, DIRECTIONS[config.better], config.suites)
    elif config.metric or config.better:
        raise BadInputError("Give both fields: `metric`, and `better` as lower, higher or neither.")
    published = amend(data, METRIC_DIRECTIONS, added, [], provenance(context, settings=config.model_dump()))
    return described(published, METRIC_DIRECTIONS, set=len(added))

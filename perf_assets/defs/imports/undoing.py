"""Jobs that undo mistakes. They are no assets, so that "Materialize all" leaves them alone."""

import logging

import dagster as dg
from pydantic import Field

from perf_assets.catalog import TABLES
from perf_assets.defs.imports.assets import GROUP, QUOTED, tidy
from perf_assets.defs.jobs import pod_requests
from perf_assets.defs.store import StoreResource
from perf_assets.defs.tables import report_tables, table_spec
from perf_assets.history.importers.tables import FORGOTTEN_RUNS, METRIC_RENAMES
from perf_assets.history.tables import METRIC_CHANGES
from perf_assets.store import Provenance

log = logging.getLogger(__name__)

TABLE_SPECS = [table_spec(table, [], GROUP) for table in (FORGOTTEN_RUNS, METRIC_RENAMES)]


class ForgetConfig(dg.Config):
    run_ids: list[str] = Field(default=[], description="The runs to delete, by their ids in `benchmark_runs`.")
    suite: str | None = Field(default=None, description="Only runs of this suite. Alone, it deletes the whole suite.")
    revision: str | None = Field(default=None, description=f"Only runs at this revision. {QUOTED}")


class RenameConfig(dg.Config):
    old: str = Field(description=f"The metric's name so far. {QUOTED}")
    new: str = Field(description="Its name from now on.")
    suites: list[str] = Field(default=[], description="Only in these suites. By default wherever it occurs.")
    undo: bool = Field(default=False, description="Take this rename back.")


@dg.op(name="forget")
def forget_op(context: dg.OpExecutionContext, config: ForgetConfig, store: StoreResource) -> None:
    from perf_assets.history.importers.forgetting import Selection, describe_runs, forget

    source = Provenance(FORGOTTEN_RUNS.name, dagster_run_id=context.run.run_id, settings=config.model_dump())
    runs, tables = forget(store.open(), source, Selection(config.run_ids, config.suite, config.revision), TABLES)
    # Shifts are found again by their own asset.
    report_tables(context, store.open(), [table for table in tables if table != METRIC_CHANGES])
    log.info("Deleted %s.", describe_runs(runs))


@dg.op(name="rename")
def rename_op(context: dg.OpExecutionContext, config: RenameConfig, store: StoreResource) -> None:
    from perf_assets.history.importers.renaming import rename, undo_rename

    old, new = tidy(config.old) or "", tidy(config.new) or ""
    source = Provenance(METRIC_RENAMES.name, dagster_run_id=context.run.run_id, settings=config.model_dump())
    act = undo_rename if config.undo else rename
    suites = ", ".join(act(store.open(), source, old, new, [tidy(suite) or "" for suite in config.suites]))
    summary = f"{old} has its own name again in {suites}." if config.undo else f"{old} is now {new} in {suites}."
    report_tables(context, store.open(), [METRIC_RENAMES], summary=summary)
    log.info("%s", summary)


@dg.job(
    description="Deletes runs, or a whole suite, for good. The sensor does not import them again.", tags=pod_requests()
)
def forget_runs() -> None:
    forget_op()


@dg.job(description="Continues a metric's history under another name.", tags=pod_requests())
def rename_metric() -> None:
    rename_op()

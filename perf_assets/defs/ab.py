"""The asset that compares two settings of a suite."""

import logging
from collections.abc import Iterator
from typing import Any

import dagster as dg
from pydantic import Field

from perf_assets.benchmarks.ab.options import AbOptions
from perf_assets.benchmarks.ab.page import COLUMNS, Comparison, cells, comparisons, page, page_path
from perf_assets.benchmarks.ab.tables import AB_COMPARISONS, AB_METRICS, AB_VALUES, TABLES
from perf_assets.defs.benchmarks.config import config_schema
from perf_assets.defs.describe import declared, picture
from perf_assets.defs.jobs import asset_job, pod_requests
from perf_assets.defs.store import StoreResource, provenance
from perf_assets.defs.tables import report_tables, table_spec
from perf_assets.errors import BadInputError, NotConfiguredError
from perf_assets.store import Store
from perf_assets.store.files import write_atomically
from perf_assets.suites import find_suite
from perf_assets.text import markdown_table

log = logging.getLogger(__name__)

GROUP = "services"


@dg.asset(
    group_name=GROUP,
    kinds={"python"},
    config_schema=config_schema(AbOptions, lambda options: options.sides(find_suite(options.suite or ""))),
    metadata=declared(AB_COMPARISONS),
    check_specs=[dg.AssetCheckSpec("b_is_no_worse", asset="ab_comparisons", description="No metric regressed.")],
    output_required=False,
)
def ab_comparisons(context: dg.AssetExecutionContext, store: StoreResource) -> Iterator[Any]:
    """Runs a suite with two settings in turns, until it is clear how they differ. Each materialisation adds one."""
    from perf_assets.benchmarks.ab.comparing import compare_sides

    config = context.op_execution_context.op_config
    try:
        options = AbOptions.of(config)
    except NotConfiguredError as error:
        # "Materialize all" includes this asset, with no suite.
        if len(context.job_def.nodes) == 1:
            raise
        log.warning("Skipped ab_comparisons. %s", error)
        yield dg.AssetCheckResult(passed=False, severity=dg.AssetCheckSeverity.WARN, description="It was not made.")
        return
    opened = store.open()
    try:
        with store.alone():
            compare_sides(find_suite(options.suite or ""), options, opened, provenance(context))
    except BaseException:
        # The pairs that it finished are kept, and the asset's page must not go on showing the comparison before.
        if kept := _kept(context, opened):
            yield dg.AssetMaterialization(context.asset_key, metadata=_write_page(opened, kept))
            yield dg.AssetCheckResult(passed=False, description="It failed or was stopped.")
        raise
    kept = _kept(context, opened)
    assert kept
    yield dg.MaterializeResult(metadata=_write_page(opened, kept))
    yield dg.AssetCheckResult(passed=kept.facts["outcome"] not in ("regression", "too few pairs"))


def _kept(context: dg.AssetExecutionContext, store: Store) -> Comparison | None:
    """This run's comparison, if it finished a pair. Its tables are then reported."""
    with store.connect() as connection:
        found = comparisons(connection, context.run.run_id)
    if not found:
        return None
    report_tables(context, store, TABLES)
    return found[0]


def _write_page(store: Store, comparison: Comparison) -> dict[str, Any]:
    """Returns what the UI shows of it."""
    from perf_assets.charts import ChartError, to_svg

    try:
        svg = to_svg(comparison.chart())
    except ChartError as error:
        log.warning("%s", error)
        svg = None
    path = page_path(store, comparison.id)
    write_atomically(path, page(comparison, svg))
    log.info("The page is %s", path)
    return {
        "chart": picture(svg) if svg else "There is no chart.",
        "summary": comparison.summary,
        "compared": comparison.title,
        "metrics": dg.MetadataValue.md(markdown_table(COLUMNS, map(cells, comparison.rows))),
        "notes": " ".join(comparison.notes),
        "page": dg.MetadataValue.path(path),
    }


class ForgetComparisonConfig(dg.Config):
    comparison_id: str = Field(description="As in the table ab_comparisons.")


@dg.op
def remove_comparison(context: dg.OpExecutionContext, config: ForgetComparisonConfig, store: StoreResource) -> None:
    opened = store.open()
    if not opened.remove(AB_COMPARISONS.name, config.comparison_id):
        raise BadInputError(f"There is no comparison {config.comparison_id!r}. The table ab_comparisons has the ids.")
    page_path(opened, config.comparison_id).unlink(missing_ok=True)
    report_tables(context, opened, TABLES)
    log.info("Deleted %s.", config.comparison_id)


@dg.job(description="Deletes a comparison for good.", tags=pod_requests())
def forget_comparison() -> None:
    remove_comparison()


definitions = dg.Definitions(
    assets=[ab_comparisons, *(table_spec(table, [ab_comparisons.key], GROUP) for table in (AB_METRICS, AB_VALUES))],
    jobs=[
        asset_job("ab", [ab_comparisons], "Compares two settings of a suite.", cpu="2", memory="4Gi"),
        forget_comparison,
    ],
)

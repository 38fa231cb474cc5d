"""The user's own queries, as assets."""

from collections.abc import Collection, Iterator

import dagster as dg
from pydantic import Field

from perf_assets.defs.jobs import pod_requests
from perf_assets.defs.store import StoreResource
from perf_assets.defs.study.assets import materialized
from perf_assets.defs.traces.assets import cells, trace_files
from perf_assets.errors import BadInputError
from perf_assets.store import LINEAGE, Table
from perf_assets.study.drawings import drawing
from perf_assets.study.queries import Query, chart_file, find_queries
from perf_assets.study.query_runs import forget_query, rows_of, update_query
from perf_assets.text import digest, markdown_text
from perf_assets.traces.views import VIEWS

GROUP = "own_analyses"


def query_asset(query: Query, taken: Collection[str]) -> dg.AssetsDefinition:
    views = {view.name for view in VIEWS}
    spec = dg.AssetSpec(
        query.name,
        deps=sorted({trace_files.key.path[0] if name in views else name for name in query.reads - {LINEAGE.name}}),
        description=markdown_text(query.description),
        group_name=GROUP,
        kinds={"duckdb"},
        metadata={"dagster/table_name": query.name, "file": dg.MetadataValue.path(query.path)},
        partitions_def=cells if query.is_per_cell else None,
        code_version=query.code_version,
    )
    # A step's name cannot have hyphens.
    step = f"query_{query.name.replace('-', f'_{digest(query.name)[:4]}_')}"

    @dg.multi_asset(name=step, specs=[spec])
    def run(context: dg.AssetExecutionContext, store: StoreResource) -> Iterator[dg.MaterializeResult[None]]:
        data, cell = store.open(), context.partition_key if query.is_per_cell else ""
        present = find_queries(data, taken).get(query.name)
        if present is None or present.is_per_cell != query.is_per_cell:
            raise BadInputError(f"{query.path} is gone, or reads other tables now. Reload the definitions.")
        update_query(data, present, cell, context.run.run_id)
        with data.connect() as connection:
            rows = connection.sql(rows_of(query.name, [cell])).to_arrow_table()
        chart = drawing(data, query.name, [cell]) if chart_file(data, query.name) else None
        yield materialized(data, Table.of(query.name, present.description, rows), cell, rows, chart, {})

    return run


class ForgetAnalysisConfig(dg.Config):
    name: str = Field(description="The query of your own whose table and charts are deleted.")


@dg.op(name="analysis_to_forget")
def _forget(context: dg.OpExecutionContext, config: ForgetAnalysisConfig, store: StoreResource) -> None:
    forget_query(store.open(), config.name)
    context.log_event(dg.AssetObservation(config.name, metadata={"forgotten": True}))


@dg.job(name="forget_analysis", tags=pod_requests())
def forget_job() -> None:
    """Deletes the table and charts of one of your own queries."""
    _forget()

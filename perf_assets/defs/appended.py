"""Assets for the tables that several other assets append to."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import dagster as dg

from perf_assets.defs.describe import PREVIEW_ROWS, declared, picture, table_metadata
from perf_assets.defs.store import StoreResource
from perf_assets.store import Store, Table

if TYPE_CHECKING:
    from altair import Chart


def appended_table(
    table: Table, writers: Sequence[str], group: str, chart: "Callable[[Store], Chart] | None" = None
) -> dg.AssetsDefinition:
    """An asset downstream of `writers` that shows the whole table, and its `chart` once it has rows."""

    @dg.op(name=f"show_{table.name}", ins={"writers": dg.In(dg.Nothing)}, description=table.description)
    def show(store: StoreResource) -> dg.Output[None]:
        with (opened := store.open()).connect() as connection:
            head = connection.table(table.name).limit(PREVIEW_ROWS).to_arrow_table()
            [(count,)] = connection.sql(f"SELECT count(*) FROM {table.name}").fetchall()
        shown = {"chart": picture(chart(opened))} if chart and count else {}
        return dg.Output(None, metadata=shown | table_metadata(table, head, count))

    # One input for all the writers, so that it still runs when some of them are skipped.
    @dg.graph_asset(
        name=table.name,
        description=table.description,
        ins={writer: dg.AssetIn(dagster_type=dg.Nothing) for writer in writers},
        group_name=group,
        kinds={"duckdb"},
        metadata=declared(table),
    )
    def asset(**inputs: None) -> object:
        return show(list(inputs.values()))

    return asset

"""Assets for the tables that other assets write beside their own, or append to."""

from collections.abc import Iterable
from typing import Any

import dagster as dg

from perf_assets.defs.describe import declared, stored_metadata
from perf_assets.store import LINEAGE, Published, Store, Table


def table_spec(
    table: Table, writers: Iterable[str | dg.AssetKey], group: str, partitions: dg.PartitionsDefinition | None = None
) -> dg.AssetSpec:
    """It has no code of its own: its `writers` materialise it, through `report_tables`."""
    return dg.AssetSpec(
        table.name,
        deps=list(writers),
        description=table.description,
        group_name=group,
        kinds={"duckdb"},
        metadata=declared(table),
        partitions_def=partitions,
    )


def report_tables(
    context: dg.AssetExecutionContext | dg.OpExecutionContext,
    store: Store,
    written: Published | Iterable[Table],
    *,
    partition: str | None = None,
    **metadata: Any,
) -> None:
    """Logs a materialisation of each table that was just published to or removed from, but for the running asset.

    Give `partition` where the tables' specs have partitions.
    """
    own = context.selected_asset_keys if context.has_assets_def else set()
    tables = written.tables if isinstance(written, Published) else written
    if not (others := [table for table in tables if table != LINEAGE and dg.AssetKey(table.name) not in own]):
        return
    versions = store.table_versions(table.name for table in others)
    publication = written.publication_id if partition and isinstance(written, Published) else None
    with store.connect(" ".join(table.name for table in others)) as connection:
        for table in others:
            tags = {"dagster/data_version": publication or versions.get(table.name, "empty")}
            shown = metadata | stored_metadata(connection, table, publication)
            context.log_event(dg.AssetMaterialization(table.name, metadata=shown, partition=partition, tags=tags))

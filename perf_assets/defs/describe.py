"""What the UI shows of a table and its chart."""

import base64
import logging
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import dagster as dg

from perf_assets.store import Column, Published, Table
from perf_assets.store.duck import dictionaries
from perf_assets.text import counted, markdown_table, markdown_text, sql_literal, sql_name

if TYPE_CHECKING:
    import pyarrow as pa
    from altair import TopLevelMixin as Chart
    from duckdb import DuckDBPyConnection

PREVIEW_ROWS = 12
PREVIEW_CHARACTERS = 80


def declared(table: Table) -> dict[str, Any]:
    """The table's schema and column lineage, for an asset's definition and for its materialisations."""
    columns = [dg.TableColumn(column.name, column.type, column.description) for column in table.stored_columns]
    sources = {
        column.name: [dg.TableColumnDep(*source.split(".")) for source in column.derived_from]
        for column in table.columns
        if column.derived_from
    }
    return {
        "dagster/table_name": table.name,
        "dagster/column_schema": dg.TableSchema(columns),
        "dagster/column_lineage": dg.TableColumnLineage(sources),
    }


def table_metadata(table: Table, rows: "pa.Table", row_count: int | None = None) -> dict[str, Any]:
    """The schema, the row count and a preview. Give `row_count` where `rows` are only some of more."""
    head = rows.slice(0, PREVIEW_ROWS).select([column.name for column in table.columns])
    return _with_preview(table, head.to_pylist(), len(rows) if row_count is None else row_count, "First")


def stored_metadata(connection: "DuckDBPyConnection", table: Table, publication: str | None = None) -> dict[str, Any]:
    """As `table_metadata`, of the whole stored table or one publication's part of it, with its newest rows."""
    rows = f"FROM {sql_name(table.name)}" + (
        f" WHERE publication_id = {sql_literal(publication)}" if publication else ""
    )
    [(count,)] = connection.execute(f"SELECT count(*) {rows}").fetchall()
    # A publication's id ends with its time. Within one import, the run's own time decides.
    times = [f"{sql_name(column.name)} DESC" for column in table.columns if column.type == "TIMESTAMPTZ"]
    order = ", ".join(["right(publication_id, 14) DESC", *times[:1]])
    newest = connection.execute(f"SELECT * EXCLUDE publication_id {rows} ORDER BY {order} LIMIT {PREVIEW_ROWS}")
    return _with_preview(table, dictionaries(newest), count, "Newest")


def _with_preview(table: Table, rows: list[dict[str, Any]], count: int, which: str) -> dict[str, Any]:
    caption = f"{which} {len(rows)} of {count:,} rows." if len(rows) < count else f"{counted(count, 'row')}."
    filled = [column for column in table.columns if any(row[column.name] is not None for row in rows)]
    cells = ([_readable(column, row[column.name]) for column in filled] for row in rows)
    preview = f"{caption}\n\n{markdown_table([column.name for column in filled], cells)}" if filled else caption
    return declared(table) | {"dagster/row_count": count, "preview": dg.MetadataValue.md(preview)}


def _readable(column: Column, value: object) -> object:
    if isinstance(value, float):
        if column.is_fraction:
            return f"{value * 100:.3g} %" if abs(value) < 10 else f"{value * 100:,.0f} %"
        return f"{value:.4g}" if abs(value) < 10_000 else f"{value:,.0f}"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, str) and len(value) > PREVIEW_CHARACTERS:
        return value[:PREVIEW_CHARACTERS] + "…"
    return value


def picture(chart: "Chart | str") -> dg.MarkdownMetadataValue:
    """A chart, or its SVG, as a PNG that the UI shows."""
    from perf_assets import charts

    try:
        png = charts.svg_to_png(chart if isinstance(chart, str) else charts.to_svg(chart))
    except charts.ChartError as error:
        logging.getLogger(__name__).warning("%s", error)
        return dg.MetadataValue.md(markdown_text(error))
    return dg.MetadataValue.md(f"![chart](data:image/png;base64,{base64.b64encode(png).decode()})")


def described(
    published: Published,
    table: Table,
    *,
    chart: "Chart | str | None" = None,
    checks: Sequence[dg.AssetCheckResult] = (),
    **metadata: Any,
) -> dg.MaterializeResult[None]:
    """The materialisation of a published table: row count, schema, column lineage, a preview and its chart."""
    shown = {} if chart is None else {"chart": picture(chart)}
    return dg.MaterializeResult(
        metadata=shown | metadata | table_metadata(table, published.tables[table]),
        data_version=dg.DataVersion(published.data_version),
        check_results=checks,
    )

"""What the UI shows of a table and its chart."""

import base64
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import dagster as dg

from perf_assets.store import Published, Table
from perf_assets.text import markdown_table

if TYPE_CHECKING:
    import pyarrow as pa
    from altair import TopLevelMixin as Chart

PREVIEW_ROWS = 12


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
    """Give `row_count` where `rows` are only the first of more."""
    head = rows.slice(0, PREVIEW_ROWS).select([column.name for column in table.columns])
    cells = [[f"{cell:.6g}" if isinstance(cell, float) else cell for cell in row.values()] for row in head.to_pylist()]
    return declared(table) | {
        "dagster/row_count": len(rows) if row_count is None else row_count,
        "preview": dg.MetadataValue.md(markdown_table(head.column_names, cells)),
    }


def picture(chart: "Chart | str") -> dg.MarkdownMetadataValue:
    """A chart, or its SVG, as a PNG that the UI shows."""
    from perf_assets import charts

    png = charts.svg_to_png(chart if isinstance(chart, str) else charts.to_svg(chart))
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

"""Prints docs/tables.md from the tables' declarations: `make docs`."""

from perf_assets.catalog import TABLES

INTRODUCTION = """\
# Tables

Generated from the tables' declarations by `make docs`. Query them with `perf-assets sql`, or open `data/metrics.duckdb`
read-only. Every table also has a `publication_id`, which joins [`lineage`](#lineage). The views over raw trace rows are
in [Queries](queries.md)."""

print(INTRODUCTION)
for table in TABLES:
    print(f"\n## `{table.name}`\n\n{table.description}\n\n| Column | Type | Meaning |\n|---|---|---|")
    for column in table.columns:
        print(f"| `{column.name}` | {column.type} | {column.description} |")

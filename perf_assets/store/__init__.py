"""Publishes Parquet, builds the DuckDB file and records lineage. Nothing else writes tables."""

from perf_assets.store.folder import Published, Store
from perf_assets.store.lineage import LINEAGE, Provenance
from perf_assets.store.tables import Column, Rows, Table

__all__ = ["LINEAGE", "Column", "Provenance", "Published", "Rows", "Store", "Table"]

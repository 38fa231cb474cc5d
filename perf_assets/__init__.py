"""Cluster benchmarks and Google trace analysis as Dagster assets, kept in DuckDB."""

__version__ = "0.1.0"

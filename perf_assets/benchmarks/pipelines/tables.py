from perf_assets.store import Table

TABLES: tuple[Table, ...] = ()

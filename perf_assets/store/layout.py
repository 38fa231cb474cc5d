"""Where things are in a data folder."""

from pathlib import Path


class Layout:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.format = root / "FORMAT"
        self.record = root / "record"
        self.index = root / "index"
        self.generations = root / "generations"
        self.database = root / "metrics.duckdb"
        self.dagster = root / "dagster"
        self.traces = root / "traces"
        self.results = root / "results"
        self.analyses = root / "analyses"
        self.parsed = root / "parsed"
        self.spill = root / "spill"
        self.charts = root / "charts"
        self.cache = root / "cache"
        self.logs = root / "logs"
        self.cleanup = root / "leftovers"
        self.local_runs = root / "local-runs"
        self.report = root / "report.html"

    def lock(self, name: str) -> Path:
        return self.root / "locks" / name

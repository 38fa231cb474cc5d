"""Computes and publishes a cell's figures, and reads them back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from perf_assets.errors import BadInputError
from perf_assets.store import Provenance, Store, Table
from perf_assets.store.duck import dictionaries
from perf_assets.store.files import remove
from perf_assets.store.lineage import code_version
from perf_assets.text import digest, file_stem
from perf_assets.traces.codes import OUTCOMES
from perf_assets.traces.coverage import Coverage
from perf_assets.traces.edges import FIFTHS, Edges, checked
from perf_assets.traces.engine import Engine
from perf_assets.traces.files import CellFolder, TraceFile, files_hash, published_files, working_on
from perf_assets.traces.tables import COVERAGE, FIGURE8, FIGURE8_MACHINE_UTILIZATION

DEFAULT_EDGES: Mapping[Table, Edges] = {
    FIGURE8: {"request": (0.025, 0.05, 0.075), "reservation": FIFTHS, "utilization": FIFTHS},
    FIGURE8_MACHINE_UTILIZATION: {"machine_utilization": FIFTHS},
}

Counts = Counter[tuple[str, str, int, str]]
"""Observations by measure, resource, bucket and outcome."""


@dataclass(frozen=True)
class Figure:
    table: Table
    coverage: Coverage
    counts: Counts
    is_sum: bool = False
    """Whether it adds up several cells."""

    @property
    def title(self) -> str:
        name = "Figure 8" if self.table is FIGURE8 else "Figure 8 by machine utilization"
        if self.is_sum:
            return f"{name}: how tasks end in all cells of {self.coverage.year} ({self.coverage.cell})"
        return f"{name}: how tasks end in cell {self.coverage.cell}"

    def rows(self) -> list[dict[str, Any]]:
        bounds = {measure: [0.0, *edges, None] for measure, edges in self.coverage.measure_edges.items()}
        in_bucket: Counter[tuple[str, str, int]] = Counter()
        for key, events in self.counts.items():
            in_bucket[key[:3]] += events
        return [
            {
                "cell": self.coverage.cell,
                "measure": measure,
                "resource": resource,
                "bucket": bucket,
                "lower_edge": bounds[measure][bucket],
                "upper_edge": bounds[measure][bucket + 1],
                "outcome": outcome,
                "events": events,
                "share": events / in_bucket[measure, resource, bucket],
            }
            for (measure, resource, bucket, outcome), events in sorted(self.counts.items())
        ]

    def in_original_format(self) -> dict[str, dict[str, list[int] | None]]:
        """The content of the original script's `<cell>_figure8.json`."""
        prefixes = {"request": "r", "reservation": "rs", "utilization": "u"}
        return {
            prefixes[measure] + suffix: {
                str(code): counts if any(counts) else None
                for outcome, code in sorted(OUTCOMES.items(), key=lambda named: named[1])
                for counts in [[self.counts[measure, resource, bucket, outcome] for bucket in range(len(edges) + 1)]]
            }
            for measure, edges in self.coverage.measure_edges.items()
            for resource, suffix in (("cpu", "cpu"), ("memory", "ram"))
        }


def published_figures(store: Store, table: Table = FIGURE8) -> dict[str, Figure]:
    """By cell."""
    with store.connect() as connection:
        coverages = connection.execute(f"SELECT * EXCLUDE publication_id FROM {COVERAGE[table].name} ORDER BY cell")
        figures = {row["cell"]: Figure(table, Coverage(**row), Counter()) for row in dictionaries(coverages)}
        counts = connection.execute(f"SELECT cell, measure, resource, bucket, outcome, events FROM {table.name}")
        for cell, measure, resource, bucket, outcome, events in counts.fetchall():
            figures[cell].counts[measure, resource, bucket, outcome] = events
    return figures


def update_figure(
    store: Store,
    table: Table,
    source: Provenance,
    engine: Engine,
    edges: Mapping[str, Sequence[float] | None] | None = None,
    spill: Path | None = None,
) -> Figure:
    """Brings the figure of the cell that is `source`'s partition up to its files. Edges not given stay as they were."""
    cell = source.partition
    with working_on(store, cell) as folder:
        files = published_files(store, cell)[cell]
        before = published_figures(store, table).get(cell)
        given = {measure: values for measure, values in (edges or {}).items() if values is not None}
        chosen = {**DEFAULT_EDGES[table], **(before.coverage.measure_edges if before else {}), **given}
        chosen = {measure: checked(measure, values) for measure, values in chosen.items()}
        is_same = before and (before.coverage.files_hash, before.coverage.measure_edges) == (files_hash(files), chosen)
        if before and is_same and _code_version_of(store, table, cell) == code_version():
            return before

        # The data folder is part of the name, since several may share a spill folder.
        work = (spill or store.root / "spill") / file_stem(f"{table.name} {cell} {store.root}")
        figure = _compute(table, folder, files, chosen, engine, work)
        inputs = {file.path: str(file.content_hash) for file in files if file.status == "read"}
        store.publish(
            replace(source, settings={"edges": chosen}, inputs=inputs),
            {table: figure.rows(), COVERAGE[table]: [vars(figure.coverage)]},
        )
        remove(work)
    return figure


def is_current(store: Store, table: Table, cell: str, edges: Mapping[str, Sequence[float] | None]) -> bool:
    """Whether `update_figure` would have nothing to do."""
    if not (before := published_figures(store, table).get(cell)):
        return False
    has_edges = all(given is None or before.coverage.measure_edges[name] == given for name, given in edges.items())
    has_files = before.coverage.files_hash == files_hash(published_files(store, cell)[cell])
    return has_edges and has_files and _code_version_of(store, table, cell) == code_version()


def _code_version_of(store: Store, table: Table, cell: str) -> str:
    query = "SELECT any_value(code_version) AS version FROM lineage WHERE table_name = ? AND partition = ?"
    return str(store.query(query, [table.name, cell])[0]["version"])


def _compute(
    table: Table, folder: CellFolder, files: Sequence[TraceFile], edges: Edges, engine: Engine, work: Path
) -> Figure:
    from perf_assets.traces.counting.groups import count_cell

    parsed = {folder.parsed_file(file): str(file.kind) for file in files if file.status == "read"}
    if lost := [path for path in parsed if not path.exists()]:
        raise BadInputError(f"{lost[0]} is gone. Read the cell's shards again with `perf-assets trace`.")
    attempt = work / digest(repr((files_hash(files), edges, code_version())))
    for outdated in set(work.glob("*")) - {attempt}:
        remove(outdated)
    tally = count_cell(parsed, edges, engine, attempt)
    coverage = Coverage.of(folder.cell, files, edges, {key[0]: count for key, count in tally.items() if len(key) == 1})
    counts = {(key[0], key[1], int(key[2]), key[3]): count for key, count in tally.items() if len(key) > 1}
    return Figure(table, coverage, Counter(counts))

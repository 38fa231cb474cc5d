"""Computes and publishes a cell's figures, and reads them back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perf_assets.errors import BadInputError
from perf_assets.store import Provenance, Rows, Store, Table
from perf_assets.store.duck import dictionaries
from perf_assets.text import sql_literal
from perf_assets.traces.codes import OUTCOMES, TIERS
from perf_assets.traces.coverage import Coverage
from perf_assets.traces.edges import FIFTHS, Edges, GivenEdges, checked
from perf_assets.traces.engine import Engine
from perf_assets.traces.files import TraceFile, files_hash, published_files, working_on
from perf_assets.traces.kinds import FIGURE8_KINDS
from perf_assets.traces.tables import COVERAGE, FIGURE8, FIGURE8_MACHINE_UTILIZATION, FIGURE8_SLICES

if TYPE_CHECKING:
    from perf_assets.traces.counting.tally import Slice

CODE_VERSION = "2"
"""Raise it when the same rows would give other counts or coverage. Other rows show in the hash of the files."""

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
    narrowed: str = ""
    """Which observations count, in words, unless all do. The coverage is always that of them all."""

    @property
    def title(self) -> str:
        name = "Figure 8" if self.table is FIGURE8 else "Figure 8 by machine utilization"
        if self.is_sum:
            return f"{name}: how tasks end in all cells of {self.coverage.year} ({self.coverage.cell})"
        return f"{name}: how tasks end in cell {self.coverage.cell}"

    @property
    def bucket_bounds(self) -> dict[str, list[float | None]]:
        return {measure: [0.0, *edges, None] for measure, edges in self.coverage.measure_edges.items()}

    def rows(self) -> list[dict[str, Any]]:
        bounds = self.bucket_bounds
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


@dataclass(frozen=True)
class Narrowing:
    """Which of figure 8's observations count. Reservation is always that of the whole machine."""

    tiers: Sequence[str] = ()
    """By default all, and observations without a priority too."""
    without_time_zero: bool = False
    first_holds: bool = False

    def __post_init__(self) -> None:
        if unknown := [tier for tier in self.tiers if tier not in TIERS[2019]]:
            raise BadInputError(f"There is no tier {unknown[0]!r}. The tiers are {', '.join(TIERS[2019])}.")

    @property
    def words(self) -> str:
        """Empty if every observation counts."""
        tiers = [f"{' and '.join(self.tiers)} tier{'s' * (len(self.tiers) > 1)}"] * bool(self.tiers)
        return ", ".join(tiers + ["without time 0"] * self.without_time_zero + ["first holds"] * self.first_holds)

    @property
    def condition(self) -> str:
        """SQL over `figure8_slices`."""
        tiers = [f"tier IN ({', '.join(map(sql_literal, self.tiers))})"] * bool(self.tiers)
        return " AND ".join(tiers + ["NOT before_trace"] * self.without_time_zero + ["first_hold"] * self.first_holds)


UNNARROWED = Narrowing()


def published_figures(store: Store, table: Table = FIGURE8, narrowing: Narrowing = UNNARROWED) -> dict[str, Figure]:
    """By cell. Figure 8 can be narrowed, which leaves out any cell that was counted before there were slices."""
    rows = f"{FIGURE8_SLICES.name} WHERE {narrowing.condition}" if narrowing.words else table.name
    cells = f"WHERE observations = 0 OR cell IN (SELECT cell FROM {FIGURE8_SLICES.name})" if narrowing.words else ""
    with store.connect() as connection:
        coverages = connection.execute(
            f"SELECT * EXCLUDE publication_id FROM {COVERAGE[table].name} {cells} ORDER BY 1"
        )
        figures = {
            row["cell"]: Figure(table, Coverage(**row), Counter(), narrowed=narrowing.words)
            for row in dictionaries(coverages)
        }
        counts = connection.execute(f"SELECT cell, measure, resource, bucket, outcome, events FROM {rows}")
        for cell, measure, resource, bucket, outcome, events in counts.fetchall():
            figures[cell].counts[measure, resource, bucket, outcome] += events
    return figures


def kept_figures(store: Store, cell: str) -> list[Table]:
    """Every cell has figure 8. The other figure is kept current only where it exists."""
    return [table for table in DEFAULT_EDGES if table is FIGURE8 or store.publication(table.name, cell)]


def is_current(store: Store, table: Table, cell: str, edges: GivenEdges | None = None) -> bool:
    """Whether `update_figure` would have nothing to do."""
    chosen = _chosen_edges(table, published_figures(store, table).get(cell), edges)
    return store.is_current(_provenance(Provenance(table.name, cell), published_files(store, cell)[cell], chosen))


def update_figure(
    store: Store,
    table: Table,
    source: Provenance,
    engine: Engine,
    edges: GivenEdges | None = None,
    spill: Path | str | None = None,
) -> Figure:
    """Brings the figure of the cell that is `source`'s partition up to its files. Edges not given stay as they were."""
    cell = source.partition
    with working_on(store, cell) as folder:
        files = published_files(store, cell)[cell]
        before = published_figures(store, table).get(cell)
        chosen = _chosen_edges(table, before, edges)
        provenance = _provenance(source, files, chosen)
        if before and store.is_current(provenance):
            return before

        from perf_assets.traces.counting.cell import count_cell
        from perf_assets.traces.groups import open_rows
        from perf_assets.traces.plots.files import remove_charts

        rows = open_rows(folder, [file for file in files if file.kind in FIGURE8_KINDS], engine, spill)
        tally = count_cell(rows, chosen, f"{CODE_VERSION} {provenance.settings}")
        figure = Figure(table, Coverage.of(cell, files, chosen, tally.coverage), Counter())
        slices = tally.slices(rows.year)
        for part, events in slices.items():
            figure.counts[part.measure, part.resource, part.bucket, part.outcome] += events
        tables: dict[Table, Rows] = {table: figure.rows(), COVERAGE[table]: [vars(figure.coverage)]}
        if table is FIGURE8:
            tables[FIGURE8_SLICES] = _slice_rows(figure, slices)
        remove_charts(store.layout.charts / table.name, cell)
        store.publish(provenance, tables)
    return figure


def _chosen_edges(table: Table, before: Figure | None, edges: GivenEdges | None) -> Edges:
    given = {measure: values for measure, values in (edges or {}).items() if values is not None}
    chosen = {**DEFAULT_EDGES[table], **(before.coverage.measure_edges if before else {}), **given}
    return {measure: checked(measure, values) for measure, values in chosen.items()}


def _provenance(source: Provenance, files: Sequence[TraceFile], edges: Edges) -> Provenance:
    inputs = {file.path: str(file.content_hash) for file in files if file.status == "read"}
    settings = {"edges": edges, "files_hash": files_hash(files)}
    return replace(source, settings=settings, inputs=inputs, code_version=CODE_VERSION)


def _slice_rows(figure: Figure, slices: Counter["Slice"]) -> list[dict[str, Any]]:
    bounds = figure.bucket_bounds
    return [
        {
            "cell": figure.coverage.cell,
            **part._asdict(),
            "lower_edge": bounds[part.measure][part.bucket],
            "upper_edge": bounds[part.measure][part.bucket + 1],
            "events": events,
        }
        for part, events in slices.items()
    ]

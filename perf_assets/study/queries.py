"""The user's own analyses: each a SELECT in `analyses/NAME.sql`, read but not yet run."""

import codecs
import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import duckdb

from perf_assets.errors import BadInputError
from perf_assets.store import Store
from perf_assets.store.duck import connect
from perf_assets.text import digest
from perf_assets.traces.views import VIEWS

CHART_SUFFIXES = (".vl.json", ".json")
LARGEST_FILE_BYTES = 1_000_000
SINGLE_SELECT = "It must be a single SELECT, whose rows become the table. A PIVOT needs its IN list."


@dataclass(frozen=True)
class Query:
    name: str
    path: Path
    sql: str = ""
    reads: frozenset[str] = frozenset()
    """The tables, views and other queries that it names."""
    is_per_cell: bool = True
    """Whether any of them has cells. It then runs for each cell, and sees only that cell's rows."""
    error: str | None = None
    """Why it cannot run."""
    has_usable_name: bool = True

    @property
    def code_version(self) -> str:
        return digest(self.sql)[:8]

    @property
    def description(self) -> str:
        """The comment that the file begins with."""
        lines = re.match(r"(\s*--.*\n)*", self.sql + "\n")
        comment = " ".join(line.strip(" -\t") for line in lines[0].splitlines()).strip() if lines else ""
        return comment or f"The rows of analyses/{self.path.name}."


def find_queries(store: Store, taken: Collection[str] = ()) -> dict[str, Query]:
    """By name, each after the queries that it reads. Names in `taken` are refused, like those of built-in tables."""
    has_cells = {table.name: any(column.name == "cell" for column in table.columns) for table in store.declared}
    has_cells |= {view.name: True for view in VIEWS}
    owners = dict.fromkeys([*has_cells, *taken], "a built-in table or asset")
    queries: dict[str, Query] = {}
    for path in query_files(store):
        name = path.stem
        if not re.fullmatch(r"[A-Za-z][\w-]{0,79}", name, re.ASCII):
            problem = "Name it with up to 80 of A to Z, digits, _ and -, beginning with a letter."
        elif owner := owners.get(name.lower()):
            problem = f"Its name is that of {owner}. Rename it."
        else:
            owners[name.lower()] = path.name
            queries[name] = _parsed(name, path)
            continue
        queries[path.name] = Query(name, path, error=problem, has_usable_name=False)
    known = {name.lower(): name for name in (*has_cells, *queries)}
    for name, query in queries.items():
        queries[name] = replace(query, reads=frozenset(known[table] for table in query.reads & known.keys()) - {name})

    ordered = {}
    for name in _dependencies_first(queries):
        # Most queries are per cell, so one that cannot be parsed is taken for such.
        has_cells[name] = bool(queries[name].error) or any(has_cells[table] for table in queries[name].reads)
        ordered[name] = replace(queries[name], is_per_cell=has_cells[name])
    return ordered


def query_files(store: Store) -> list[Path]:
    """Without editors' hidden copies."""
    return sorted(path for path in store.layout.analyses.glob("[!.#~]*") if path.suffix.lower() == ".sql")


def folder_state(store: Store) -> list[tuple[str, int]]:
    """Changes when a query or its chart is added, edited or removed."""
    state = []
    for path in sorted(store.layout.analyses.glob("[!.#~]*")):
        with suppress(OSError):
            if path.suffix.lower() in (".sql", ".json"):
                state.append((path.name, path.stat().st_ctime_ns))
    return state


def chart_file(store: Store, name: str) -> Path | None:
    paths = (store.layout.analyses / f"{name}{suffix}" for suffix in CHART_SUFFIXES)
    return next((path for path in paths if path.is_file()), None)


def published_queries(store: Store) -> dict[str, list[str]]:
    """The partitions of each query that has published rows, whether or not its file is still there."""
    declared = {table.name for table in store.declared}
    rows = store.query(
        "SELECT asset, list(DISTINCT partition) AS partitions FROM lineage WHERE asset = table_name GROUP BY ALL"
    )
    return {row["asset"]: sorted(row["partitions"]) for row in rows if row["asset"] not in declared}


def read_text(path: Path) -> str:
    """As editors and PowerShell save it: UTF-8, or UTF-16 with a byte-order mark."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE_BYTES + 1)
        if len(content) > LARGEST_FILE_BYTES:
            raise BadInputError("It is larger than 1 MB.")
        is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return re.sub("\r\n?", "\n", content.decode("utf-16" if is_utf16 else "utf-8-sig"))
    except OSError as error:
        raise BadInputError(f"It cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInputError("It is not UTF-8 text. Save it as UTF-8.") from None


def _parsed(name: str, path: Path) -> Query:
    sql = ""
    try:
        sql = read_text(path)
        with connect() as connection:
            if [statement.type for statement in connection.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
                raise BadInputError(SINGLE_SELECT)
            [(tree,)] = connection.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
    except (BadInputError, duckdb.Error) as error:
        return Query(name, path, sql, error=str(error))
    return Query(name, path, sql, frozenset(_table_names(json.loads(tree))))


def _table_names(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if node.get("type") == "BASE_TABLE":
            yield node["table_name"].lower()
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _table_names(child)


def _dependencies_first(queries: dict[str, Query]) -> list[str]:
    """Queries that read each other in a circle are given an error."""
    while True:
        graph: Mapping[str, list[str]] = {name: sorted(query.reads & queries.keys()) for name, query in queries.items()}
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            circle = error.args[1]
            for name in circle:
                message = f"It reads itself, through {', '.join(circle)}."
                queries[name] = replace(queries[name], reads=frozenset(), error=message)

"""One declaration of a table gives its DDL, comments, Parquet schema, Dagster metadata and reference page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from perf_assets.text import sql_literal

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Rows: TypeAlias = "pa.Table | pd.DataFrame | Sequence[dict[str, Any]] | Iterator[dict[str, Any]]"

ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Column:
    name: str
    type: Literal["VARCHAR", "BIGINT", "DOUBLE", "BOOLEAN", "TIMESTAMPTZ"]
    description: str
    derived_from: tuple[str, ...] = ()
    """The `table.column` names that it is computed from."""


PUBLICATION_ID = Column("publication_id", "VARCHAR", "The write that made this row. Joins `lineage`.")


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    columns: tuple[Column, ...]

    @property
    def stored_columns(self) -> tuple[Column, ...]:
        return (*self.columns, PUBLICATION_ID)

    def ddl(self) -> str:
        columns = ", ".join(f'"{column.name}" {column.type}' for column in self.stored_columns)
        comments = (
            f'COMMENT ON COLUMN {self.name}."{column.name}" IS {sql_literal(column.description)};'
            for column in self.stored_columns
        )
        return (
            f"CREATE TABLE {self.name} ({columns}); "
            f"COMMENT ON TABLE {self.name} IS {sql_literal(self.description)}; {' '.join(comments)}"
        )

    def conform(self, rows: Rows) -> "pa.Table":
        """`rows` in the declared types. Columns that they leave out are null, and NaN becomes null."""
        import pyarrow as pa

        types = {
            "VARCHAR": pa.string(),
            "BIGINT": pa.int64(),
            "DOUBLE": pa.float64(),
            "BOOLEAN": pa.bool_(),
            "TIMESTAMPTZ": pa.timestamp("us", "UTC"),
        }
        schema = pa.schema([(column.name, types[column.type]) for column in self.columns])
        if isinstance(rows, Sequence | Iterator):
            parts, waiting = [schema.empty_table()], iter(rows)
            while part := list(islice(waiting, ROWS_AT_ONCE)):
                self._refuse_unknown(set().union(*part))
                parts.append(pa.Table.from_struct_array(pa.array(part, pa.struct(schema), from_pandas=True)))
            return pa.concat_tables(parts)
        given = rows if isinstance(rows, pa.Table) else pa.Table.from_pandas(rows, preserve_index=False)
        self._refuse_unknown(set(given.column_names))
        columns = [given[name] if name in given.column_names else pa.nulls(len(given)) for name in schema.names]
        return pa.table(columns, schema.names).cast(schema)

    def _refuse_unknown(self, names: set[str]) -> None:
        if unknown := names - {column.name for column in self.stored_columns}:
            raise ValueError(f"{self.name} has no column {', '.join(sorted(unknown))}")

"""One declaration of a table gives its SQL, comments, Parquet schema, Dagster metadata and reference page."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from perf_assets.errors import BadInputError
from perf_assets.text import sql_literal, sql_name

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Rows: TypeAlias = "pa.Table | pd.DataFrame | Sequence[dict[str, Any]] | Iterator[dict[str, Any]]"

ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    """In a declaration: VARCHAR, BIGINT, DOUBLE, BOOLEAN or TIMESTAMPTZ."""
    description: str
    derived_from: tuple[str, ...] = ()
    """The `table.column` names that it is computed from."""
    is_fraction: bool = False
    """Previews show it as a percentage."""


PUBLICATION_ID = Column("publication_id", "VARCHAR", "The write that made this row. Joins `lineage`.")


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    columns: tuple[Column, ...]
    schema: "pa.Schema | None" = field(default=None, compare=False, repr=False)
    """For a table made by `of`, whose columns may have any type."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w-]{0,99}", self.name):
            raise BadInputError(f"{self.name!r} cannot name a table. Use up to 100 letters, digits, _ and -.")

    @classmethod
    def of(cls, name: str, description: str, rows: "pa.Table") -> Self:
        """A table with the columns that `rows` have, such as the result of a user's query."""
        from perf_assets.store.duck import connect

        own = rows.select([index for index, name in enumerate(rows.column_names) if name != PUBLICATION_ID.name])
        if twice := [name for name, count in Counter(map(str.lower, own.column_names)).items() if count > 1]:
            raise BadInputError(f"Two columns of {name} are named {twice[0]}. Rename one with AS.")
        with connect() as connection:
            types = connection.from_arrow(own).types
        columns = (Column(name, str(type_), "") for name, type_ in zip(own.column_names, types, strict=True))
        return cls(name, description, tuple(columns), own.schema)

    @property
    def stored_columns(self) -> tuple[Column, ...]:
        return (*self.columns, PUBLICATION_ID)

    @cached_property
    def column_list(self) -> str:
        return ", ".join(sql_name(column.name) for column in self.stored_columns)

    @cached_property
    def no_rows(self) -> str:
        """A SELECT that gives the declared columns and types."""
        columns = (f"NULL::{column.type} AS {sql_name(column.name)}" for column in self.stored_columns)
        return f"SELECT {', '.join(columns)} WHERE false"

    def comments(self, kind: str = "TABLE") -> str:
        """SQL that describes the table, or the view, and its columns."""
        name = sql_name(self.name)
        columns = (
            f"COMMENT ON COLUMN {name}.{sql_name(column.name)} IS {sql_literal(column.description)};"
            for column in self.stored_columns
        )
        return f"COMMENT ON {kind} {name} IS {sql_literal(self.description)}; {' '.join(columns)}"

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
        schema = self.schema or pa.schema([(column.name, types[column.type]) for column in self.columns])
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

"""Rows in memory: a matrix with one line of 64-bit integers for each field. Amounts are the bits of their doubles."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from perf_assets.traces.compiled import Integers
from perf_assets.traces.kinds import Kind

NULL = -(2**63)
"""As a double it is -0.0, which the parsers turn into 0.0."""

# Once it has freed a block of this size, glibc keeps freed arrays for reuse. Fresh pages add a fifth to a count.
np.empty(31 << 20, np.uint8)


def allocate(*shape: int) -> Integers:
    """An uninitialised array from Arrow's pool, which reuses its pages. The system clears fresh ones first."""
    return np.frombuffer(pa.allocate_buffer(8 * int(math.prod(shape))), np.int64).reshape(shape)


def schema_of(kind: Kind, fields: Sequence[str]) -> pa.Schema:
    return pa.schema([(name, kind.integers.get(name, "float64")) for name in fields])


def to_arrow(kind: Kind, fields: Sequence[str], columns: Integers) -> pa.Table:
    arrays = [
        arrow_array(values.astype(kind.integers[name], copy=False), values != NULL)
        if name in kind.integers
        else arrow_array(values.view(np.float64), values != NULL)
        for name, values in zip(fields, columns, strict=True)
    ]
    return pa.Table.from_arrays(arrays, schema=schema_of(kind, fields))


def arrow_array(values: NDArray[Any], is_valid: NDArray[np.bool_] | None = None) -> pa.Array:
    """Numbers without a copy. `pa.array` would import pandas, which takes longer than counting a small cell."""
    validity = None if is_valid is None or is_valid.all() else pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, pa.py_buffer(values)])

"""Compiles the loops over single rows and bytes, which NumPy and Arrow have no function for."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Integers: TypeAlias = NDArray[np.int64]


def compiled(function: Function, **options: bool) -> Function:
    """Machine code that runs without the interpreter's lock. It is compiled at its first call, and kept on disk.

    Numba compiles again only when the function's own file changes, and once more for each new type of argument.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Raised where neither the package's folder, NUMBA_CACHE_DIR nor the user's cache folder can be written.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def compiled_without_allocation(function: Function) -> Function:
    """For code that makes no array. Numba then counts no references to arrays, which halves the time of small calls."""
    return compiled(function, _nrt=False)

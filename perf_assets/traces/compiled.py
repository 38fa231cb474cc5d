"""Compiles the loops over single rows and bytes, which NumPy and Arrow have no function for."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Integers: TypeAlias = NDArray[np.int64]


def compiled(function: Function) -> Function:
    """Machine code that runs without the interpreter's lock. It is compiled at its first call, and kept on disk.

    The function cannot make arrays. In return Numba counts no references to them, which halves the time of small calls.
    Numba compiles again only when the function's own file changes, and once more for each new type of argument.
    """
    return _cached(function, _nrt=False)


def compiled_with_arrays(function: Function) -> Function:
    """As `compiled`, for a function that makes arrays."""
    return _cached(function)


def _cached(function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Raised where neither the package's folder, NUMBA_CACHE_DIR nor the user's cache folder can be written.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return cast(Function, dispatcher)

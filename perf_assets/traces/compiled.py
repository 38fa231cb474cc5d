"""Compiles the loops over single rows and bytes, which NumPy and Arrow have no function for."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Integers: TypeAlias = NDArray[np.int64]


def compiled(function: Function) -> Function:
    """Machine code that runs without the interpreter's lock. It is compiled at its first call, and kept on disk.

    The function cannot make arrays. In return Numba counts no references to them, which halves the time of small calls.
    Numba compiles again only when the function's own file changes, and once more for each new type of argument.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy", _nrt=False)(function)
    # Raised where neither the package's folder, NUMBA_CACHE_DIR nor the user's cache folder can be written.
    with suppress(RuntimeError):
        dispatcher._cache = _QuickCache(function)
    return cast(Function, dispatcher)


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba loads its whole compiler, and SciPy, before any cached code: half a second, which only arrays need."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

"""Bucket edges."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

from perf_assets.errors import BadInputError

Edges = Mapping[str, Sequence[float]]
"""For each measure."""
GivenEdges = Mapping[str, Sequence[float] | None]
"""None leaves them as they were."""

FIFTHS = (0.2, 0.4, 0.6, 0.8, 1.0)
MOST_EDGES = 100
LARGEST_EDGE = 10_000
BILLION = 10**9


def billionths(edges: Sequence[float]) -> list[int]:
    return [math.floor(edge * 1e9 + 0.5) for edge in edges]


def checked(measure: str, edges: Sequence[float]) -> list[float]:
    in_range = 0 < len(edges) <= MOST_EDGES and all(0 < edge <= LARGEST_EDGE for edge in edges)
    if not in_range or any(low >= high for low, high in pairwise([0, *billionths(edges)])):
        raise BadInputError(
            f"The {measure} edges {', '.join(f'{edge:g}' for edge in edges) or '(none)'} are not 1 to {MOST_EDGES} "
            f"rising numbers above 0 and up to {LARGEST_EDGE:,}. Give, for example, 0.25,0.5,0.75."
        )
    return [float(edge) for edge in edges]


def bucket_labels(edges: Sequence[float]) -> list[str]:
    return [f"{low:g}\N{EN DASH}{high:g}" for low, high in pairwise([0, *edges])] + [f"≥ {edges[-1]:g}"]

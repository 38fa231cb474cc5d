"""The functions that the analyses' SQL calls."""

from collections.abc import Mapping, Sequence

from perf_assets.study.buckets import BUCKETS
from perf_assets.traces.lifecycles.views import Clock


def study_functions(clock: Clock, edges: Mapping[str, Sequence[float]], whole: Sequence[str]) -> str:
    """SQL that defines those of the clock, those of the buckets, and `is_whole`: true of the tables in `whole`."""
    buckets = "".join(BUCKETS[name].sql(values) for name, values in edges.items())
    is_whole = f"CREATE TEMP MACRO is_whole(name) AS list_contains({list(whole)}::VARCHAR[], name);"
    return clock.macros() + buckets + is_whole

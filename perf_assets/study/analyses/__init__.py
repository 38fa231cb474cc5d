"""The built-in analyses, each a module and a SQL file that are named for its table."""

from perf_assets.study.analyses import (
    arrivals,
    attempt_outcomes,
    hourly_load,
    job_consumption,
    job_outcomes,
    machine_shapes,
    outcomes_by_duration,
    scheduling_delay,
    task_retries,
    task_slowdown,
)
from perf_assets.study.analysis import Analysis

_MODULES = (
    attempt_outcomes,
    outcomes_by_duration,
    task_retries,
    task_slowdown,
    scheduling_delay,
    arrivals,
    job_outcomes,
    job_consumption,
    hourly_load,
    machine_shapes,
)
ANALYSES: dict[str, Analysis] = {module.ANALYSIS.name: module.ANALYSIS for module in _MODULES}

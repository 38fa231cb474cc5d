"""Splits each task of a run into phases, and finds the critical path. Times are seconds since the run's start."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from perf_assets.benchmarks.pipelines.model import Task

PHASES = ("controller", "pod_start", "steps", "notice")
Interval = tuple[float, float]


class Idle(NamedTuple):
    """The seconds of a run that no interval covers."""

    before: float
    between: float
    after: float


def idle_time(intervals: Iterable[Interval], span: float) -> Idle:
    """Intervals are cut to the span, since a task can outlive a cancelled run."""
    ordered = sorted(_cut(interval, span) for interval in intervals)
    before = busy_until = ordered[0][0] if ordered else span
    between = 0.0
    for begin, end in ordered:
        between += max(begin - busy_until, 0)
        busy_until = max(busy_until, begin, end)
    return Idle(before, between, span - busy_until)


def _cut(interval: Interval, span: float) -> Interval:
    begin, end = (min(max(moment, 0), span) for moment in interval)
    return begin, end


@dataclass
class TaskPhases:
    """One attempt that has ended."""

    ready: float
    """When the last task that it waited for ended."""
    intervals: dict[str, Interval]
    """By phase, without a gap from `ready` to its end. Empty if its steps are not known."""
    predecessor: int | None
    """The position of the task that ended at `ready`."""
    is_critical: bool = False


def task_phases(tasks: Sequence["Task"], start: datetime) -> dict[int, TaskPhases]:
    """By position in `tasks`, for those that have both a start and an end."""
    spans = {
        position: ((task.started_at - start).total_seconds(), (task.finished_at - start).total_seconds())
        for position, task in enumerate(tasks)
        if task.started_at and task.finished_at
    }
    found = {}
    for position, predecessor in _predecessors(tasks, spans):
        began, ended = spans[position]
        ready = min(began, 0) if predecessor is None else spans[predecessor][1]
        intervals = _intervals(tasks[position], start, ready, (began, max(began, ended)))
        found[position] = TaskPhases(ready, intervals, predecessor)
    last = max(spans, key=lambda position: (spans[position][::-1], position), default=None)
    while last is not None and not found[last].is_critical:
        found[last].is_critical = True
        last = found[last].predecessor
    return found


def critical_seconds(phases: Iterable[TaskPhases], span: float) -> dict[str, float]:
    """The seconds of each phase along the critical path, which add up to `span`."""
    seconds: defaultdict[str, float] = defaultdict(float)
    for task in phases:
        for phase, interval in task.intervals.items() if task.is_critical else ():
            begin, end = _cut(interval, span)
            seconds[phase] += end - begin
    # What remains lies after the last task, until the engine notices that the run is over.
    remaining = max(span - sum(seconds.values()), 0)
    seconds["notice" if seconds else "controller"] += remaining
    return seconds


def _predecessors(tasks: Sequence["Task"], spans: dict[int, Interval]) -> Iterator[tuple[int, int | None]]:
    """Each task, with the last to end before its start among those that it waits for."""
    by_end = sorted(spans, key=lambda position: spans[position][::-1])
    by_name = defaultdict(list)
    for position in by_end:
        for name in {tasks[position].task, tasks[position].task_run}:
            by_name[name].append(position)
    skipped = {task.task: task.after or () for task in tasks if task.status == "skipped"}
    for rank, position in enumerate(by_end):
        task, began = tasks[position], spans[position][0]
        if task.attempt == 1 and task.after is None:
            # Among tasks that all lie in one second, only the earlier can be waited for.
            ended_before = min(bisect_right(by_end, began, key=lambda other: spans[other][1]), rank)
            yield position, by_end[ended_before - 1] if ended_before else None
            continue
        names = [task.task_run] if task.attempt > 1 else _through_skipped(task.after or (), skipped)
        candidates = []
        for group in (by_name[name] for name in names):
            ended_before = bisect_right(group, began, key=lambda other: spans[other][1])
            candidates += [other for other in group[max(ended_before - 2, 0) : ended_before] if other != position]
        yield position, max(candidates, key=lambda other: (spans[other][::-1], other), default=None)


def _through_skipped(names: Iterable[str], skipped: dict[str, tuple[str, ...]]) -> set[str]:
    """A task that waits for a skipped one waits for what that one waited for."""
    found, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += skipped.get(name, ())
    return found


def _intervals(task: "Task", start: datetime, ready: float, span: Interval) -> dict[str, Interval]:
    began, ended = span
    if task.steps_source in ("pod", "task"):
        return {"controller": (ready, began), "steps": span}
    if not (task.steps_started_at and task.steps_finished_at):
        return {}
    # Steps are stamped by their node, whose clock may be off: they are moved into the task, and keep their length.
    length = min(max((task.steps_finished_at - task.steps_started_at).total_seconds(), 0), ended - began)
    first = min(max((task.steps_started_at - start).total_seconds(), began), ended - length)
    pod = min(max((task.pod_created_at - start).total_seconds(), began), first) if task.pod_created_at else began
    moments = (ready, pod, first, first + length, ended)
    return {phase: (moments[number], moments[number + 1]) for number, phase in enumerate(PHASES)}

"""What the gate finds in one series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import median
from typing import Literal

from perf_assets.history.interval import BASELINE_RUNS, NOISE_RUNS, Interval, predict
from perf_assets.history.policy import Policy
from perf_assets.history.series import Series, Verdict, relative_change

LOOKBACK_RUNS = 10 * NOISE_RUNS

Unjudged = Literal["new", "too little history", "too noisy", "no direction", "missing"]
GateVerdict = Literal[Verdict, "unconfirmed", "inherited", "accepted", "within noise", Unjudged]


@dataclass(frozen=True, eq=False)
class Finding:
    series: Series
    verdict: GateVerdict
    baseline: float | None
    value: float | None
    interval: Interval | None = None
    since: int | None = None
    """The first of the points that lie outside the interval."""
    runs: int = 0
    """How many of the newest runs do."""

    @property
    def is_judged(self) -> bool:
        return bool(self.interval and self.series.better) and self.verdict != "too noisy"

    @property
    def relative_change(self) -> float | None:
        return None if self.baseline is None or self.value is None else relative_change(self.baseline, self.value)


@dataclass(frozen=True)
class Rule:
    """The prediction interval as it applies to one series."""

    series: Series
    accepted: Mapping[int, float]
    """The points at which an accepted level begins, each with the time at which it was accepted."""
    metrics: int
    policy: Policy

    def judge(self, past: Sequence[int], new: Sequence[int], level_runs: int = BASELINE_RUNS) -> Finding:
        """The points `new`, which are one revision's, against the points `past`."""
        series, past = self.series, past[-LOOKBACK_RUNS:]
        values = series.values[[*past, *new]].tolist()
        old, repeats = values[: len(past)], values[len(past) :]
        since_accepted = (
            runs for runs, point in enumerate(past[: -BASELINE_RUNS - 1 : -1], 1) if point in self.accepted
        )
        interval = predict(
            old,
            series.better,
            self.metrics,
            self.policy.min_change,
            level_runs=min(level_runs, next(since_accepted, level_runs)),
            repeats=repeats,
            revision_levels=self._revision_levels(past, old),
        )
        if interval is None:
            return Finding(series, "too little history" if past else "new", median(old) if old else None, values[-1])

        # A second run clears one bad run, but one good run does not clear two bad ones.
        usual = median(repeats[-3:]) if len(repeats) >= 3 else repeats[-1]
        worse = -1 if series.better == "higher" else 1
        value = repeats[-1] if interval.side(repeats[-1]) == worse != interval.side(usual) else usual
        if not (side := interval.side(value)):
            return Finding(series, self._verdict_inside(interval), interval.baseline, value, interval)

        outside = [at for at, each in enumerate(values) if interval.side(each) == side]
        first = outside.pop()
        while first > len(past) and outside and outside[-1] == first - 1:
            first = outside.pop()
        runs = sum(interval.side(each) == side for each in repeats[-3:])
        # A level that began with the base's newest run is not in its baseline yet.
        continues = first == len(past) and first - 1 in outside
        began_in_base = continues and not interval.around(old[-1]).side(value)
        verdict: GateVerdict = series.verdict(interval.baseline, value)
        if verdict == "regression":
            if accepted_s := [self.accepted[point] for point in new if point in self.accepted]:
                if worse_again := self._since_acceptance(past, new, max(accepted_s)):
                    return worse_again
                verdict = "accepted"
            elif began_in_base and not series.run(new[-1]).on_default_branch:
                verdict = "inherited"
            elif self.policy.confirm and runs + continues == 1:
                verdict = "unconfirmed"
        since = past[-1] if began_in_base else new[first - len(past)]
        return Finding(series, verdict, interval.baseline, value, interval, since, runs + continues)

    def _verdict_inside(self, interval: Interval) -> GateVerdict:
        """An interval that holds twice the time, or half the rate, shows nothing, unless the user allows as much."""
        if not self.series.better:
            return "no direction"
        factor = max(2, 1 + 2 * self.policy.min_change)
        far_worse = interval.baseline * (factor if self.series.better == "lower" else 1 / factor)
        return "too noisy" if interval.baseline > 0 and not interval.side(far_worse) else "within noise"

    def _since_acceptance(self, past: Sequence[int], new: Sequence[int], accepted_s: float) -> Finding | None:
        """An acceptance covers the runs that were shown. Later runs of the revision must keep to their level."""
        shown = [point for point in new if self.series.run(point).recorded_s <= accepted_s]
        later = [point for point in new if shown and point > shown[-1]]
        finding = self.judge([*past, *shown], later, level_runs=1) if later else None
        return finding if finding and finding.verdict in ("regression", "unconfirmed") else None

    def _revision_levels(self, past: Sequence[int], values: list[float]) -> list[float]:
        """The median of each revision's runs; none if no revision was run twice."""
        timeline = self.series.timeline
        revisions = [timeline[position].revision for position in self.series.positions[list(past)].tolist()]
        if len(set(revisions)) == len(revisions):
            return []
        by_revision = groupby(zip(revisions, values, strict=True), key=lambda pair: pair[0])
        return [median(value for _, value in runs) for _, runs in by_revision]

"""Measures A and B in pairs, in the order AB, BA, AB, so that a drift of the machine favours neither."""

import logging
import time
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from perf_assets.benchmarks.ab.options import AbOptions
from perf_assets.benchmarks.ab.verdicts import SHOWN_FIRST, Judged, Verdict, judge, least_pairs
from perf_assets.benchmarks.model import Metric
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.text import counted

log = logging.getLogger(__name__)

MOST_REPEATS = 2
NAMES_SHOWN = 6

Metrics = Mapping[str, Metric]


@dataclass
class Experiment:
    options: AbOptions
    pairs: list[dict[str, Metrics]] = field(default_factory=list)
    """Each has the metrics of "A" and of "B", in the order in which they ran."""
    names: list[str] = field(default_factory=list)
    """The metrics that are judged, fixed by the first pair."""
    judged: list[Judged] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was left out, and why it ended if not by a verdict."""
    _repeats: int = 0

    def run(
        self,
        measure: Callable[[str], Metrics],
        after_pair: Callable[[], object] = lambda: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """Calls `measure("A")` and `measure("B")` until a metric regressed, all are decided or the budget ends."""
        started = clock()
        while True:
            self._add(self._measure_pair(measure))
            after_pair()
            verdicts = Counter(each.verdict for each in self.judged)
            log.info("After %s: %s.", counted(len(self.pairs), "pair"), _listed(verdicts))
            if verdicts["regression"] or not verdicts["undecided"]:
                return
            spent_s = clock() - started
            out_of_pairs = len(self.pairs) >= self.options.max_pairs
            if out_of_pairs or spent_s + spent_s / len(self.pairs) > self.options.budget_s:
                limit = AbOptions.named("max_pairs" if out_of_pairs else "budget_s")
                self.notes.append(f"It ended at the limit of {limit}.")
                return

    @property
    def outcome(self) -> str:
        """The first verdict of `SHOWN_FIRST` that a metric has; `too few pairs` if none has an interval."""
        if not self.pairs or len(self.pairs) < least_pairs(len(self.names)):
            return "too few pairs"
        return self.judged[0].verdict

    @property
    def summary(self) -> str:
        pairs, tolerance = counted(len(self.pairs), "pair"), f"{self.options.tolerance_percent:g} %"
        if self.outcome == "too few pairs":
            needed = least_pairs(len(self.names) or 1)
            return f"Nothing could be judged from {pairs} of runs: an interval needs {needed}."
        found = [
            f"{words} in {_named(names)}"
            for verdict, words in [("regression", "worse"), ("improvement", "better"), ("change", "different")]
            if (names := [each.name for each in self.judged if each.verdict == verdict])
        ]
        undecided = [each.name for each in self.judged if each.verdict == "undecided"]
        if found:
            return f"After {pairs} of runs, B is {'; '.join(found)}."
        if undecided:
            return f"{pairs} of runs show no difference, but leave one above {tolerance} open in {_named(undecided)}."
        return f"After {pairs} of runs, B is within {tolerance} of A in every metric."

    def _measure_pair(self, measure: Callable[[str], Metrics]) -> dict[str, Metrics]:
        """A pair with a failed run is repeated, unless it is the first or that has happened too often."""
        pair: dict[str, Metrics] = {}
        for side in "BA" if len(self.pairs) % 2 else "AB":
            log.info("Pair %d: measuring %s", len(self.pairs) + 1, side)
            try:
                pair[side] = measure(side)
            except RunFailedError as error:
                if not self.pairs or self._repeats >= MOST_REPEATS:
                    raise RunFailedError(f"{side} could not be measured. {error}") from None
                self._repeats += 1
                self.notes.append(f"Pair {len(self.pairs) + 1} was repeated, since a run of {side} failed. {error}")
                log.warning("%s", self.notes[-1])
                return self._measure_pair(measure)
        return pair

    def _add(self, pair: dict[str, Metrics]) -> None:
        if not self.pairs:
            self._choose_metrics(pair["A"], pair["B"])
        self.pairs.append(pair)
        tolerance = self.options.tolerance_percent / 100
        judged = []
        for name in self.names:
            both = [each for each in self.pairs if name in each["A"] and name in each["B"]]
            values = [(each["A"][name].value, each["B"][name].value) for each in both]
            first = both[0]["A"][name]
            judged.append(judge(name, first.unit, first.better, values, metrics=len(self.names), tolerance=tolerance))
        self.judged = sorted(judged, key=lambda each: SHOWN_FIRST.index(each.verdict))

    def _choose_metrics(self, a: Metrics, b: Metrics) -> None:
        common = [name for name in a if name in b and a[name].unit == b[name].unit]
        if not common:
            raise BadInputError(f"A and B share no metric. A has {_named(list(a))}; B has {_named(list(b))}.")
        for pattern in self.options.metrics:
            if not any(_matches(name, pattern) for name in common):
                named = AbOptions.named("metrics")
                raise BadInputError(f"{named} is {pattern!r}, which matches none of: {', '.join(common)}.")
        if self.options.metrics:
            self.names = [name for name in common if any(_matches(name, each) for each in self.options.metrics)]
            return
        self.names = [name for name in common if a[name].better and b[name].better] or common
        if one_sided := sorted((a.keys() | b.keys()) - set(common)):
            self.notes.append(f"Left out, as measured on one side only: {', '.join(one_sided)}.")
        if neutral := [name for name in common if name not in self.names]:
            self.notes.append(f"Left out, as neither more nor less is better: {', '.join(neutral)}.")


def _matches(name: str, pattern: str) -> bool:
    pattern = unicodedata.normalize("NFC", pattern)
    return name == pattern or fnmatchcase(name, pattern)


def _named(names: list[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return (", ".join(names[:NAMES_SHOWN]) or "none") + more


def _listed(verdicts: Mapping[Verdict, int]) -> str:
    return ", ".join(f"{number} {verdict}" for verdict, number in verdicts.items())

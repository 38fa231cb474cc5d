"""People type `P99` one day and `p99` the next. In tables, both get one spelling, and so stay one series."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from perf_assets.benchmarks.model import Run
from perf_assets.history.importers.plain_csv import FORMAT


class Word(NamedTuple):
    scope: tuple[str, ...]
    """What it names, and within what: a unit belongs to a metric of a suite."""
    text: str


def stored(connection: DuckDBPyConnection) -> Iterator[Word]:
    """The words of the tables imported so far. Asks only when iterated."""
    runs = "benchmark_runs AS runs JOIN imported_runs USING (run_id)"
    labels = f"SELECT DISTINCT suite, revision, parameters ->> 'branch', environment ->> 'name' FROM {runs}"
    for suite, *texts in connection.execute(f"{labels} WHERE format = ? ORDER BY ALL", [FORMAT]).fetchall():
        yield Word(("suite",), suite)
        for role, text in zip(("revision", "branch", "environment"), texts, strict=True):
            yield Word((role, suite), text or "")
    metrics = f"SELECT DISTINCT runs.suite, name, unit FROM {runs} JOIN benchmark_metrics USING (run_id)"
    for suite, name, unit in connection.execute(f"{metrics} WHERE format = ? ORDER BY ALL", [FORMAT]).fetchall():
        yield Word(("metric", suite), name)
        yield Word(("unit", suite, name), unit or "")


class _Spellings:
    def __init__(self, words: Iterable[Word]) -> None:
        self._known: dict[Word, list[str]] = defaultdict(list)
        for scope, text in words:
            self.keep(scope, text)

    def keep(self, scope: tuple[str, ...], text: str) -> None:
        if text not in (known := self._known[Word(scope, _folded(text))]):
            known.append(text)

    def of(self, text: str, *scope: str) -> str:
        known = self._known.setdefault(Word(scope, _folded(text)), [text])
        return text if text in known else known[0]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def unify(runs: Sequence[Run], earlier: Iterable[Word]) -> None:
    """A stored spelling wins, so that a run keeps its id; else a metric's commonest, and any other word's first."""
    spellings = _Spellings(earlier)
    by_suite: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        run.suite = spellings.of(run.suite, "suite")
        run.revision = spellings.of(run.revision, "revision", run.suite)
        run.parameters = {key: spellings.of(text, "branch", run.suite) for key, text in run.parameters.items()}
        run.environment = {key: spellings.of(text, "environment", run.suite) for key, text in run.environment.items()}
        by_suite[run.suite].append(run)
    for suite, of_suite in by_suite.items():
        _unify_metrics(suite, of_suite, spellings)


def _unify_metrics(suite: str, runs: list[Run], spellings: _Spellings) -> None:
    uses = Counter((metric.name, metric.unit) for run in runs for metric in run.reported)
    # Two spellings within one run are two metrics.
    for names in {tuple(metric.name for metric in run.reported) for run in runs}:
        alike = Counter(map(_folded, names))
        for name in names if len(alike) < len(names) else ():
            if alike[_folded(name)] > 1:
                spellings.keep(("metric", suite), name)
    respelt = {}
    for typed, _ in uses.most_common():
        name = spellings.of(typed[0], "metric", suite)
        respelt[typed] = name, typed[1] and spellings.of(typed[1], "unit", suite, name)
    for run in runs if any(typed != spelt for typed, spelt in respelt.items()) else ():
        for metric in run.reported:
            metric.name, metric.unit = respelt[metric.name, metric.unit]

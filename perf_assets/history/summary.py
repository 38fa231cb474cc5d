"""The gate's result as Markdown, for a job summary or a comment on a pull request, and as rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from perf_assets.history.findings import Finding, GateVerdict
from perf_assets.history.gate import Gate, SuiteResult
from perf_assets.history.order import RunEntry
from perf_assets.history.state import Row
from perf_assets.history.variants import variant_labels
from perf_assets.history.wording import amount, listed, percentage, short_revision
from perf_assets.text import counted, markdown_table, markdown_text

MOST_ROWS = 50
MOST_PAIRS = 3
MOST_STANDING = 10
STANDING = (
    "They do not fail this check, but stand until fixed or accepted. To list all: `perf-assets changes --standing`."
)
RUN_AGAIN = "One bad run cannot be told from a spike. If you doubt it, run it again: a normal run clears it."
ACCEPT = 'If a change is intended: `perf-assets accept REVISION --metric METRIC --reason "…"`.'
FAILED = "A failed run fails the gate until a later run succeeds. To check only the other suites: `--suite NAME`."
NO_BASE = (
    "No earlier run of the default branch has the same suite, parameters and environment. Name a base with `--base` or "
    "the default branch with `--default-branch`; or give like runs one `--suite` and `--environment` when recording."
)
SECTIONS: dict[GateVerdict, tuple[str, str]] = {
    "unconfirmed": ("Unconfirmed", "These pass for now. Run it again: a second such run fails the gate."),
    "inherited": (
        "Already worse on the base",
        "The base's newest run is as bad, so these pass. If that may be a spike, run the base again.",
    ),
    "accepted": ("Accepted", ""),
    "change": ("Moved, direction unknown", ""),
    "improvement": ("Improvements", ""),
}
UNJUDGED: dict[GateVerdict, str] = {
    "missing": "Measured in the base, but not this time",
    "new": "New, with no base yet",
    "too little history": "Too little history, which takes four runs in all",
    "too noisy": "Too noisy to show even a doubling",
    "no direction": "No direction; set one with `perf-assets direction METRIC lower` (or `higher`)",
}
CAVEATS: dict[GateVerdict, str] = {
    "unconfirmed": "unconfirmed",
    "inherited": "already worse on the base",
    "change": "moved without a direction",
    "missing": "missing",
    "new": "new",
    "too little history": "with too little history",
    "too noisy": "too noisy",
}
"""What the first line of a pass owns up to."""
ROW_HEADER = (
    *("suite", "name", "verdict", "baseline", "value", "unit", "relative_change", "low", "high", "statistic"),
    *("revision", "branch", "base", "since", "environment"),
)


def headline(gate: Gate) -> str:
    judged = counted(sum(suite.judged for suite in gate.suites), "metric")
    notes = [f"{count:,} {what}" for verdict, what in CAVEATS.items() if (count := len(gate.findings(verdict)))]
    some_passed = any(suite.outcome == "passed" for suite in gate.suites)
    if unjudged := sum(suite.outcome == "not judged" for suite in gate.suites):
        notes.append(f"{counted(unjudged, 'suite')} not judged")
    return {
        "failed": f"{counted(sum(suite.outcome == 'failed' for suite in gate.suites), 'suite')} failed",
        "regressed": f"{counted(len(gate.findings('regression')), 'regression')} in {judged}",
        "passed": f"No regression in {judged}" + (f" ({', '.join(notes)})" if notes else ""),
        "not judged": "What was recorded last could not be judged" if some_passed else "Nothing could be judged",
    }[gate.outcome]


def compared(gate: Gate) -> str:
    """What was judged against what."""
    pairs = dict.fromkeys(f"{run_label(suite.run)} against {base_label(suite)}" for suite in gate.suites)
    return listed(list(pairs), MOST_PAIRS)


def first_line(gate: Gate) -> str:
    return f"{headline(gate)}: {compared(gate)}" if gate.suites else headline(gate)


def run_label(run: RunEntry) -> str:
    revision = short_revision(run.revision)
    return f"{run.branch} at {revision}" if run.branch not in (None, run.revision) else revision


def base_label(suite: SuiteResult) -> str:
    if suite.base is None:
        return "no base"
    return "its earlier runs" if run_label(suite.base) == run_label(suite.run) else run_label(suite.base)


def summarise(gate: Gate) -> str:
    parts = [f"## {markdown_text(first_line(gate))}"]
    if errors := [(suite.run.suite, error) for suite in gate.suites for error in suite.errors]:
        parts += ["### Failures", *_table(("Suite", "Error"), errors), FAILED]
    variants = variant_labels(finding.series for suite in gate.suites for finding in suite.findings)
    regressions = gate.findings("regression")
    may_be_spike = any(finding.runs == 1 for finding in regressions)
    parts += _section("Regressions", regressions, variants, f"{RUN_AGAIN} {ACCEPT}" if may_be_spike else ACCEPT)
    for verdict, (title, advice) in SECTIONS.items():
        parts += _section(title, gate.findings(verdict), variants, advice)
    if gate.standing:
        header = ("Suite", "Metric", "Change", "Before", "After", "Since")
        table = markdown_table(header, map(_standing_cells, gate.standing[:MOST_STANDING]))
        parts += [f"### Still standing on the default branch: {len(gate.standing):,} earlier", table, STANDING]
    if left_out := list(_left_out(gate, variants)):
        parts += ["### Not judged", "\n".join(f"- {line}" for line in left_out)]
    if any(suite.outcome == "not judged" and not suite.judged and _has_no_base(suite) for suite in gate.suites):
        parts.append(NO_BASE)
    if len(gate.suites) > 1:
        rows = [
            (each.run.suite, run_label(each.run), base_label(each), each.outcome, each.judged) for each in gate.suites
        ]
        parts += ["### Suites", markdown_table(("Suite", "Judged", "Against", "Result", "Metrics judged"), rows)]
    if not (gate.suites or gate.other_suites):
        parts.append("There are no runs yet. Add some with `perf-assets bench` or `perf-assets import`.")
    return "\n\n".join(parts) + "\n"


def rows(gate: Gate) -> Iterator[list[Any]]:
    """One for each metric, under `ROW_HEADER`."""
    for suite in gate.suites:
        for finding in suite.findings:
            series, interval = finding.series, finding.interval
            yield [
                *(series.suite, series.name, finding.verdict, finding.baseline, finding.value, series.unit),
                finding.relative_change,
                *((interval.low, interval.high) if interval else (None, None)),
                *(series.statistic, suite.run.revision, suite.run.branch, suite.base.revision if suite.base else None),
                None if finding.since is None else series.run(finding.since).revision,
                series.environment_id,
            ]


def _has_no_base(suite: SuiteResult) -> bool:
    return all(finding.verdict in ("new", "missing") for finding in suite.findings)


def _left_out(gate: Gate, variants: Mapping[str, str]) -> Iterator[str]:
    def names(texts: Sequence[str]) -> str:
        return markdown_text(listed(texts, MOST_ROWS))

    def qualified(suite: str, name: str) -> str:
        return f"{name} ({suite})" if len(gate.suites) > 1 else name

    for verdict, reason in UNJUDGED.items():
        found = (finding for suite in gate.suites for finding in suite.findings if finding.verdict == verdict)
        if metrics := [qualified(finding.series.suite, _name(finding, variants)) for finding in found]:
            yield f"{reason}: {names(metrics)}"
    for suite in gate.suites:
        for case, why in list(suite.skipped.items())[:MOST_ROWS]:
            yield markdown_text(f"{qualified(suite.run.suite, case)}: {why}")
    if gate.unfinished:
        runs = [f"{run.run_id} ({run_label(run)}, {run.status})" for run in gate.unfinished]
        yield f"Runs that did not finish: {names(runs)}"
    if gate.other_suites:
        yield f"Suites with no finished run of this revision or branch: {names(gate.other_suites)}"


def _section(title: str, findings: list[Finding], variants: Mapping[str, str], advice: str) -> list[str]:
    if not findings:
        return []
    header = ("Suite", "Metric", "Change", "Baseline", "Value", "Since")
    cells = [_finding_cells(finding, variants) for finding in findings]
    return [f"### {title}", *_table(header, cells), *filter(None, [advice])]


def _table(header: Sequence[str], cells: Sequence[Sequence[str]]) -> list[str]:
    more = [f"And {len(cells) - MOST_ROWS:,} more."] if len(cells) > MOST_ROWS else []
    return [markdown_table(header, cells[:MOST_ROWS]), *more]


def _name(finding: Finding, variants: Mapping[str, str]) -> str:
    variant = variants.get(finding.series.series_id)
    return f"{finding.series.name} · {variant}" if variant else finding.series.name


def _finding_cells(finding: Finding, variants: Mapping[str, str]) -> list[str]:
    series = finding.series
    amounts = (amount(value or 0, series.unit) for value in (finding.baseline, finding.value))
    name = _name(finding, variants) + (f" ({series.statistic})" if series.statistic else "")
    since = short_revision(series.run(finding.since or 0).revision)
    return [series.suite, name, percentage(finding.relative_change), *amounts, since]


def _standing_cells(row: Row) -> list[str]:
    amounts = (amount(row[level], row["unit"]) for level in ("before", "after"))
    return [row["suite"], row["name"], percentage(row["relative_change"]), *amounts, short_revision(row["revision"])]

"""The gate's result as Markdown, for a job summary or a comment on a pull request."""

from perf_assets.history.findings import LEAST_HISTORY, Finding
from perf_assets.history.gate import NO_DIRECTION, TOO_SHORT, Gate, SuiteResult
from perf_assets.history.wording import amount
from perf_assets.text import counted, markdown_table

MOST_ROWS = 50
ACCEPT = 'If a change is intended: `perf-assets accept REVISION --metric METRIC --reason "…"`.'
MAY_BE_SPIKE = "One bad run may be a spike. To find out, run the same revision again."
RUN_AGAIN = (
    "These may be spikes, so they pass for now. To find out before you merge, run the same revision again and repeat "
    "the check. What lasts will fail it."
)
FAILED = "A suite is not judged until a newer run of it succeeds. To check only the others: `--suite NAME`."
HINTS = {
    TOO_SHORT: f"A metric is judged once it has {LEAST_HISTORY} earlier runs with the same parameters and environment.",
    NO_DIRECTION: "To have a metric without a direction judged: `perf-assets direction METRIC lower` (or `higher`).",
}


def headline(gate: Gate) -> str:
    failed = sum(suite.outcome == "failed" for suite in gate.suites)
    unjudged = sum(suite.outcome == "not judged" for suite in gate.suites)
    judged = counted(sum(suite.judged for suite in gate.suites), "metric")
    unconfirmed = sum(len(suite.unconfirmed) for suite in gate.suites)
    caveats = f"; {unconfirmed:,} unconfirmed" if unconfirmed else ""
    caveats += f"; {counted(unjudged, 'suite')} not judged" if unjudged else ""
    return {
        "failed": f"The newest run of {counted(failed, 'suite')} failed",
        "regressed": f"{counted(len(gate.findings('regression')), 'regression')} in {judged}",
        "passed": f"No regression in {judged}{caveats}",
        "not judged": "Nothing could be judged",
    }[gate.outcome]


def summarise(gate: Gate) -> str:
    parts = [f"## {headline(gate)}"]
    regressions = gate.findings("regression")
    rests_on_one_run = any(len(finding.strays) == 1 for finding in regressions)
    parts += _section("Regressions", regressions, f"{MAY_BE_SPIKE} {ACCEPT}" if rests_on_one_run else ACCEPT)
    parts += _section("Unconfirmed", [finding for suite in gate.suites for finding in suite.unconfirmed], RUN_AGAIN)
    parts += _section("Moved, direction unknown", gate.findings("change"))
    parts += _section("Improvements", gate.findings("improvement"))
    if gate.suites:
        header = ("Suite", "Newest revision", "Result", "Metrics judged", "Not judged", "Error")
        columns = len(header) - all(suite.outcome != "failed" for suite in gate.suites)
        rows = (_suite_cells(suite)[:columns] for suite in gate.suites)
        parts += ["### Suites", markdown_table(header[:columns], rows)]
    else:
        parts.append("There are no runs yet. Add some with `perf-assets bench` or `perf-assets import`.")
    parts += [FAILED] if gate.outcome == "failed" else []
    parts += (hint for reason, hint in HINTS.items() if any(suite.left_out[reason] for suite in gate.suites))
    return "\n\n".join(parts) + "\n"


def _section(title: str, findings: list[Finding], *advice: str) -> list[str]:
    if not findings:
        return []
    header = ("Suite", "Metric", "Change", "Baseline", "Newest", "Since")
    more = [f"And {len(findings) - MOST_ROWS:,} more."] if len(findings) > MOST_ROWS else []
    return [f"### {title}", markdown_table(header, map(_finding_cells, findings[:MOST_ROWS])), *more, *advice]


def _finding_cells(finding: Finding) -> list[str]:
    series = finding.series
    amounts = (amount(value, series.unit) for value in (finding.baseline, finding.newest))
    return [series.suite, series.name, finding.size, *amounts, series.run(finding.since).revision]


def _suite_cells(suite: SuiteResult) -> list[object]:
    left_out = ", ".join(f"{count:,} ({reason})" for reason, count in suite.left_out.items())
    return [suite.newest.suite, suite.newest.revision, suite.outcome, suite.judged, left_out, suite.newest.error]

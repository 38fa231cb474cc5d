"""Puts the report together: one HTML file that holds its data, its styles and the charting library."""

import base64
import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files

import jinja2
import msgspec

import perf_assets
from perf_assets import charts
from perf_assets.history import summary
from perf_assets.history.gate import EXIT_STATUS, Gate, judge
from perf_assets.history.review import current_changes
from perf_assets.history.state import History
from perf_assets.history.variants import variant_labels
from perf_assets.history.wording import amount, listed, short_revision
from perf_assets.report import figures, labels, series
from perf_assets.report.shifts import Shift, list_shifts
from perf_assets.report.sources import describe_publications, run_sources
from perf_assets.store import Store
from perf_assets.store.files import write_atomically
from perf_assets.text import counted, digest

WEB = files("perf_assets.report").joinpath("web")
SCRIPTS = ("drawing.js", "series.js", "report.js")


@dataclass(frozen=True)
class Report:
    html: str
    headline: str
    series: int
    regressions: int


def build_report(store: Store) -> Report:
    with store.connect() as connection:
        history = History.load(connection)
        sources = run_sources(connection)
        sections = figures.sections(store, connection, history, sources)
        drawn = [figure for section in sections.values() for figure in section.figures]
        shown = [*sources.values(), *(source for figure in drawn for source in figure.sources)]
        publications = describe_publications(connection, {source.publication_id for source in shown})
    changes = current_changes(store, history.policy, history)
    gate = judge(history).with_changes(changes)
    shifts = list_shifts(history, changes, gate)
    data = series.history_data(history.series, shifts, sources) | {"publications": publications}
    data["figures"] = [{"wide": each.specification, "narrow": each.narrow, "sources": each.sources} for each in drawn]
    scripts = [_charting_library(store), "\n".join(WEB.joinpath(name).read_text(encoding="utf-8") for name in SCRIPTS)]
    regressions = [shift for shift in shifts if shift.kind == "regression"]
    title = _headline(gate, regressions, has_runs=bool(history.timelines), has_figures=bool(drawn))
    html = _template().render(
        headline=title,
        gate=gate,
        suites=sorted(gate.suites, key=lambda suite: list(EXIT_STATUS).index(suite.outcome)),
        history=history,
        shifts=shifts,
        regressions=regressions,
        variants=variant_labels(history.all_branches),
        sections=sections,
        made_at=time.time(),
        version=perf_assets.__version__,
        # With no "<" left in it, no name can end the script element.
        data=msgspec.json.encode(data).decode().replace("<", r"\u003c"),
        scripts=scripts,
        script_hashes=[base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
    )
    return Report(html, title, len(history.series), len(regressions))


def _charting_library(store: Store) -> str:
    """Kept between reports, since bundling it takes longer than all the rest. Its name holds its hash."""
    prefix = f"vega-{version('vl-convert-python')}-"
    for kept in store.layout.cache.glob(f"{prefix}*.js"):
        if (script := kept.read_text(encoding="utf-8", errors="replace")) and kept.stem == prefix + digest(script):
            return script
    script = charts.javascript_bundle()
    with suppress(OSError):  # The data folder may be read-only.
        write_atomically(store.layout.cache / f"{prefix}{digest(script)}.js", script)
    return script


def _headline(gate: Gate, regressions: list[Shift], *, has_runs: bool, has_figures: bool) -> str:
    """Says that all is well only if the gate could judge something."""
    if regressions:
        suites = {shift.series.suite for shift in regressions}
        return f"{counted(len(regressions), 'regression')} in {counted(len(suites), 'suite')}"
    if not has_runs:
        return "No benchmark runs yet" if has_figures else "Nothing to report yet"
    return summary.headline(gate)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("perf_assets.report", "web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"amount": amount, "counted": counted, "listed": listed, "short": short_revision}
    environment.filters |= {"minute": labels.minute, "day": labels.day, "sparkline": series.sparkline}
    environment.globals["summary"] = summary
    return environment.get_template("report.html")

"""Puts the report together: one HTML file that holds its data, its styles and the charting library."""

import base64
import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from importlib.resources import files

import jinja2
import msgspec
import vl_convert

import perf_assets
from perf_assets.history.gate import EXIT_STATUS, Gate, judge
from perf_assets.history.review import current_changes
from perf_assets.history.state import History
from perf_assets.history.summary import headline
from perf_assets.history.wording import amount
from perf_assets.report import figures, series
from perf_assets.report.shifts import Shift, list_shifts
from perf_assets.report.sources import describe_sources, run_sources
from perf_assets.store import Store
from perf_assets.store.files import write_atomically
from perf_assets.text import counted

WEB = files("perf_assets.report").joinpath("web")


@dataclass(frozen=True)
class Report:
    html: str
    headline: str
    series: int
    regressions: int


def build_report(store: Store) -> Report:
    with store.connect() as connection:
        history = History.load(connection)
        source_of = run_sources(connection)
        sections = {
            "distributions": figures.distributions(connection, history, source_of),
            "pipelines": figures.pipelines(connection, source_of),
            "traces": figures.traces(store, connection),
        }
        drawn = [figure for section in sections.values() for figure in section.figures]
        of_series = {source_of[each.run(-1).run_id] for each in history.series}
        sources = describe_sources(connection, of_series.union(*(figure.sources for figure in drawn)))
    changes = current_changes(store, history.policy, history)
    gate = judge(history).with_changes(changes)
    shifts = list_shifts(history, changes, gate)
    data = series.history_data(history.series, shifts, source_of)
    data["figures"] = [figure.specification for figure in drawn]
    scripts = [_charting_library(store), WEB.joinpath("report.js").read_text(encoding="utf-8")]
    regressions = [shift for shift in shifts if shift.kind == "regression"]
    title = _headline(gate, regressions, has_figures=bool(drawn))
    html = _template().render(
        headline=title,
        gate=gate,
        gate_headline=headline(gate),
        suites=sorted(gate.suites, key=lambda suite: list(EXIT_STATUS).index(suite.outcome)),
        history=history,
        shifts=shifts,
        regressions=regressions,
        variants=series.variant_labels(history.series),
        sections=sections,
        sources=sources,
        made_at=datetime.now(UTC),
        version=perf_assets.__version__,
        # With no "<" left in it, no name can end the script element.
        data=msgspec.json.encode(data).decode().replace("<", r"\u003c"),
        scripts=scripts,
        script_hashes=[base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
    )
    return Report(html, title, len(history.series), len(regressions))


def _charting_library(store: Store) -> str:
    """Kept between reports, since bundling it takes longer than all the rest."""
    kept = store.root / "cache" / f"vega-{version('vl-convert-python')}.js"
    if not kept.exists():
        write_atomically(kept, vl_convert.javascript_bundle())  # type: ignore[call-arg]  # Its stub lacks the default.
    return kept.read_text(encoding="utf-8")


def _headline(gate: Gate, regressions: list[Shift], *, has_figures: bool) -> str:
    """Says that all is well only if the gate could judge something."""
    if regressions:
        suites = {shift.series.suite for shift in regressions}
        return f"{counted(len(regressions), 'regression')} in {counted(len(suites), 'suite')}"
    if not gate.suites:
        return "No benchmark runs yet" if has_figures else "Nothing to report yet"
    return headline(gate)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("perf_assets.report", "web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"amount": amount, "counted": counted, "settings": series.settings_text}
    environment.filters |= {"minute": series.minute, "sparkline": series.sparkline, "short": series.short_revision}
    return environment.get_template("report.html")

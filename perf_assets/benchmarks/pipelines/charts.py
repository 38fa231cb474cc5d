"""Where pipeline runs spend their time, drawn from frames of `pipeline_runs` and `pipeline_tasks` rows."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import altair as alt
import pandas as pd

from perf_assets.benchmarks.pipelines.metrics import PHASE_WORDS
from perf_assets.benchmarks.pipelines.tables import WATCH
from perf_assets.charts import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY

WIDTH, LABEL_WIDTH = 560, 200
MOST_BARS = 60
MOST_ATTEMPTS = 1000
"""In a timeline. Altair takes 5,000 rows, and each attempt has four."""
CLOCKS = {"watch": "Timed by the arrival of watch events", "server": "Timed by the engine's own stamps"}
PHASE_COLOURS = dict(zip(PHASE_WORDS.values(), (ORANGE, SKY, BLUE, RED), strict=True))
TIMELINE_COLOURS = {"whole run": GREY, **PHASE_COLOURS, "task, phases unknown": GREEN}
BREAKDOWN_COLOURS = {
    "compile": GREEN,
    "submit": PURPLE,
    "queue": GREY,
    **PHASE_COLOURS,
    "in tasks": "#003f63",
    "outside tasks": "#8a5f00",
    "run, tasks unknown": "#555555",
}


def colour(field: str, colours: dict[str, str], present: "pd.Series[str]", columns: int = 5) -> alt.Color:
    """The same colour for a value in every chart, and a legend of only those present."""
    shown = {name: each for name, each in colours.items() if name in set(present)}
    scale = alt.Scale(domain=list(shown), range=list(shown.values()))
    return alt.Color(f"{field}:N", title=None, scale=scale, legend=alt.Legend(columns=columns))


def timeline(run: "pd.Series", tasks: pd.DataFrame) -> alt.Chart:
    """One row of `pipeline_runs` as a bar, above the phases of each attempt. `tasks` may hold other runs' too."""
    own = tasks[tasks["pipeline_run_id"] == run["pipeline_run_id"]].sort_values(["started_at", "task", "attempt"])
    prefix = WATCH if pd.notna(run[f"{WATCH}overhead_s"]) else ""
    count, is_critical = len(own), own[f"{prefix}is_critical"].eq(True).fillna(False)
    own = own[is_critical.astype(int).rank(method="first", ascending=False) <= MOST_ATTEMPTS]
    bars = pd.DataFrame(_timeline_bars(run, own, prefix)).astype({"start": float, "end": float})
    # What had not ended goes on for as long as the run was followed.
    latest = pd.Series([bars["start"].max(), bars["end"].max(), 0 if pd.notna(bars["end"][0]) else run["wait_s"]]).max()
    bars["end"] = bars["end"].mask(bars["end"].isna() & bars["start"].notna(), latest).fillna(0)
    bars["start"] = bars["start"].fillna(0)
    # A step of no length, or a task without times, still leaves a mark.
    is_marked = bars["phase"].isin(["running steps", "task, phases unknown"])
    bars["drawn_end"] = bars["end"].mask(is_marked, bars["end"].clip(lower=bars["start"] + (latest or 1) / 300))
    lines = list(bars["line"].unique())
    facts = [f"{run['status'].replace('_', ' ')} on {run['backend']}"]
    times = {"long": run[f"{prefix}duration_s"], "overhead": run[f"{prefix}overhead_s"]}
    times["outside tasks"] = run[f"{prefix}outside_tasks_s"]
    facts += [f"{round(seconds, 3):g} s {what}" for what, seconds in times.items() if pd.notna(seconds)]
    notes = [CLOCKS["watch" if prefix else "server"] + "."]
    notes += ["Tasks off the critical path are pale."] * bool(bars["is_pale"].any())
    notes += ["Steps include the pod's start."] * bool((own["steps_source"] == "pod").any())
    notes += [f"{len(own):,} of {count:,} attempts."] * (len(own) < count)
    span = alt.Scale(domain=[min(bars["start"].min(), 0), bars["drawn_end"].max() or 1], nice=False)
    labels = alt.Axis(labelLimit=LABEL_WIDTH) if len(lines) <= MOST_BARS else None
    chart: alt.Chart = (
        alt.Chart(bars, title=alt.Title(str(run["name"]), subtitle=[", ".join(facts), " ".join(notes)]))
        .mark_bar()
        .encode(
            alt.X("start:Q", title="seconds since the run started", scale=span, axis=alt.Axis(tickCount=8)),
            alt.X2("drawn_end:Q"),
            alt.Y("line:N", sort=None, title=None, axis=labels),
            colour("phase", TIMELINE_COLOURS, bars["phase"]),
            opacity=alt.when("datum.is_pale").then(alt.value(0.4)).otherwise(alt.value(1)),
        )
        .properties(width=WIDTH, height=18 * min(len(lines), MOST_BARS))
    )
    return chart


def _timeline_bars(run: "pd.Series", tasks: pd.DataFrame, prefix: str) -> Iterator[dict[str, Any]]:
    moments = (run["started_at"], run["created_at"], tasks["started_at"].min())
    began = next((moment for moment in moments if pd.notna(moment)), None)

    def offset(moment: Any) -> float | None:
        return (moment - began).total_seconds() if began is not None and pd.notna(moment) else None

    yield {"line": "(whole run)", "phase": "whole run", "start": 0, "end": run[f"{prefix}duration_s"], "is_pale": False}
    repeats: Counter[str] = Counter()
    for task in tasks.astype(object).where(tasks.notna(), None).to_dict("records"):
        name = task["task"] + (f", attempt {task['attempt']}" if task["attempt"] > 1 else "")
        repeats[name] += 1  # The tasks of a matrix or loop share a name.
        name += f" ({repeats[name]})" if repeats[name] > 1 else ""
        name += f": {task['status'].replace('_', ' ')}" if task["status"] != "succeeded" else ""
        bar = {"line": name, "is_pale": task[f"{prefix}is_critical"] is False}
        if task[f"{prefix}steps_s"] is None:
            phase = "task, phases unknown" if task["status"] != "skipped" else "whole run"
            yield bar | {"phase": phase, "start": offset(task["started_at"]), "end": offset(task["finished_at"])}
            continue
        start, phases = task[f"{prefix}ready_s"], []
        for phase, words in PHASE_WORDS.items():
            if (seconds := task[f"{prefix}{phase}_s"]) is not None:
                phases.append(bar | {"phase": words, "start": start, "end": (start := start + seconds)})
        # The steps are drawn last, so that their mark shows.
        yield from sorted(phases, key=lambda each: each["phase"] == "running steps")


def breakdown(runs: pd.DataFrame) -> alt.Chart:
    """A stacked bar for each pipeline and backend, from rows of `pipeline_runs`.

    It shows the mean of the runs that succeeded, or, for a pipeline that never did, of those that ended.
    """
    ended = runs[runs["duration_s"].notna()]
    label = ended["pipeline"].astype(str)
    if ended["backend"].nunique() > 1:
        label = label + " on " + ended["backend"]
    succeeded = ended["status"] == "succeeded"
    ever = succeeded.groupby(label).transform("any").astype(bool)
    is_watched = bool(len(ended)) and bool(ended[f"{WATCH}overhead_s"].notna().all())
    phases = _run_phases(ended.filter(regex="_s$").astype(float), is_watched)
    phases["pipeline"] = label.where(ever, label + " (did not succeed)")
    means = phases[succeeded | ~ever].groupby("pipeline").mean()
    longest = means.loc[means.sum(axis=1).nlargest(MOST_BARS).index]
    parts = longest.reset_index().melt("pipeline", var_name="phase", value_name="seconds").query("seconds > 0")
    parts["order"] = parts["phase"].map(list(BREAKDOWN_COLOURS).index)
    subtitle = f"Mean per run, along the critical path. {CLOCKS['watch' if is_watched else 'server']}."
    subtitle += f" The {MOST_BARS} longest of {len(means)}." if len(means) > MOST_BARS else ""
    chart: alt.Chart = (
        alt.Chart(parts, title=alt.Title("Where a pipeline's time goes", subtitle=subtitle))
        .mark_bar()
        .encode(
            alt.X("seconds:Q", title="seconds", axis=alt.Axis(tickCount=8)),
            alt.Y("pipeline:N", title=None, sort=list(longest.index), axis=alt.Axis(labelLimit=LABEL_WIDTH)),
            colour("phase", BREAKDOWN_COLOURS, parts["phase"], columns=4),
            alt.Order("order:Q"),
        )
        .properties(width=WIDTH, height=26 * max(len(longest), 1))
    )
    return chart


def _run_phases(seconds: pd.DataFrame, is_watched: bool) -> pd.DataFrame:
    """Each run's time in the finest parts that are known of it."""
    prefix = WATCH if is_watched else ""
    phases = pd.DataFrame({"compile": seconds["compile_s"], "submit": seconds["submit_s"]})
    # On the watch clock a run begins with its creation, so that the queue is part of the wait for the controller.
    phases["queue"] = 0 if is_watched else seconds["queue_s"]
    for phase, words in PHASE_WORDS.items():
        phases[words] = seconds[f"{prefix}critical_{phase}_s"]
    coarse = seconds.where(seconds[f"{prefix}overhead_s"].isna())
    phases["in tasks"] = coarse["duration_s"] - coarse["outside_tasks_s"]
    phases["outside tasks"] = coarse["outside_tasks_s"]
    phases["run, tasks unknown"] = coarse["duration_s"].where(coarse["outside_tasks_s"].isna())
    return phases.fillna(0)

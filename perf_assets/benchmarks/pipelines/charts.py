"""Where pipeline runs spend their time, drawn from frames of `pipeline_runs` and `pipeline_tasks` rows."""

import altair as alt
import pandas as pd

from perf_assets.charts import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY

WIDTH = 620
MOST_BARS = 60
STATUS_COLOURS = {
    "succeeded": BLUE,
    "failed": RED,
    "timed_out": ORANGE,
    "cancelled": PURPLE,
    "running": SKY,
    "skipped": GREY,
    "unknown": GREY,
}
PHASES = {
    "compile": GREEN,
    "submit": PURPLE,
    "queue": GREY,
    "before tasks": SKY,
    "in tasks": BLUE,
    "between tasks": ORANGE,
    "after tasks": RED,
    "run, tasks unknown": "#555555",
}


def colour(field: str, colours: dict[str, str], present: "pd.Series[str]") -> alt.Color:
    """Fixed colours, and a legend of only those that occur."""
    shown = {name: shade for name, shade in colours.items() if name in set(present)} or colours
    return alt.Color(f"{field}:N", title=None, scale=alt.Scale(domain=list(shown), range=list(shown.values())))


def timeline(run: "pd.Series", tasks: pd.DataFrame) -> alt.Chart:
    """One row of `pipeline_runs` as a bar, above a bar for each of its tasks. `tasks` may hold other runs' too."""
    own = tasks[tasks["pipeline_run_id"] == run["pipeline_run_id"]].sort_values(["started_at", "task", "attempt"])
    # The attempts of a task share a line; the tasks of a matrix do not.
    execution = own["task_run"].fillna(own["task"])
    repeat = own.assign(order=pd.factorize(execution)[0]).groupby("task")["order"].rank(method="dense").astype(int)
    lines = [task if number == 1 else f"{task} ({number})" for task, number in zip(own["task"], repeat, strict=True)]
    began = run["created_at"] if pd.isna(run["started_at"]) else run["started_at"]
    starts = pd.to_datetime(pd.Series([began, *own["started_at"]]), utc=True)
    ends = pd.to_datetime(pd.Series([run["finished_at"], *own["finished_at"]]), utc=True)
    bars = pd.DataFrame({"line": ["(whole run)", *lines], "status": [run["status"], *own["status"]]})
    bars["start"] = (starts - starts.min()).dt.total_seconds() if starts.notna().any() else float("nan")
    bars["end"] = bars["start"] + (ends - starts).dt.total_seconds()
    latest = bars[["start", "end"]].max().fillna(0).max()
    bars["end"] = bars["end"].mask((bars["status"] == "running") & bars["start"].notna(), latest)
    bars["start"] = bars["start"].fillna(0)
    # A task of no length, or without times, still leaves a mark.
    bars["end"] = bars["end"].fillna(0).clip(lower=bars["start"] + (latest or 1) / 250)
    span = alt.Scale(domain=[0, float(bars["end"].max() if latest else 1)])
    count = bars["line"].nunique()
    facts = [f"{run['status']} on {run['backend']}"]
    times = {"long": run["duration_s"], "outside tasks": run["outside_tasks_s"]}
    facts += [f"{round(seconds, 3):g} s {what}" for what, seconds in times.items() if pd.notna(seconds)]
    chart: alt.Chart = (
        alt.Chart(bars, title=alt.Title(str(run["name"]), subtitle=", ".join(facts)))
        .mark_bar(stroke="white", strokeWidth=0.5 if count <= MOST_BARS else 0)
        .encode(
            alt.X("start:Q", title="seconds since the run started", scale=span, axis=alt.Axis(tickCount=8)),
            alt.X2("end:Q"),
            alt.Y("line:N", sort=None, title=None, axis=alt.Axis(labelLimit=260) if count <= MOST_BARS else None),
            colour("status", STATUS_COLOURS, bars["status"]),
        )
        .properties(width=WIDTH, height=18 * min(count, MOST_BARS))
    )
    return chart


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
    seconds = ended.filter(regex="_s$").astype(float)
    seconds["in_tasks_s"] = seconds["duration_s"] - seconds["outside_tasks_s"]
    seconds["run,_tasks_unknown_s"] = seconds["duration_s"].where(seconds["outside_tasks_s"].isna())
    phases = seconds.rename(columns=lambda name: name.removesuffix("_s").replace("_", " "))[list(PHASES)].fillna(0)
    phases["pipeline"] = label.where(ever, label + " (did not succeed)")
    means = phases[succeeded | ~ever].groupby("pipeline").mean()
    longest = means.loc[means.sum(axis=1).nlargest(MOST_BARS).index]
    parts = longest.reset_index().melt("pipeline", var_name="phase", value_name="seconds").query("seconds > 0")
    parts["order"] = parts["phase"].map(list(PHASES).index)
    subtitle = "Mean per run" + (f"; the {MOST_BARS} longest of {len(means)}" if len(means) > MOST_BARS else "")
    chart: alt.Chart = (
        alt.Chart(parts, title=alt.Title("Where a pipeline's time goes", subtitle=subtitle))
        .mark_bar()
        .encode(
            alt.X("seconds:Q", title="seconds", axis=alt.Axis(tickCount=8)),
            alt.Y("pipeline:N", title=None, sort=list(longest.index), axis=alt.Axis(labelLimit=260)),
            colour("phase", PHASES, parts["phase"]),
            alt.Order("order:Q"),
        )
        .properties(width=WIDTH, height=26 * max(len(longest), 1))
    )
    return chart

from perf_assets.store import Column, Table
from perf_assets.study.analysis import CELL, HOUR, TIER, Analysis, Select, measured
from perf_assets.traces.plots.panels import Grid, HourlyAreas
from perf_assets.traces.plots.styles import TIER_STYLES, Axis

TABLE = Table(
    "hourly_load",
    "Usage and allocation of top-level instances by hour and tier. Hours that the shards do not reach have no rows.",
    (
        CELL,
        Column("measure", "VARCHAR", "`usage`, or `allocation`: the requests of what is running."),
        HOUR,
        TIER,
        measured("cpu", "DOUBLE", "The mean over the covered part of the hour, in largest machines."),
        measured("memory", "DOUBLE", "The same for memory."),
        measured("cpu_share", "DOUBLE", "Over the summed largest capacity of every machine; null without machines."),
        measured("memory_share", "DOUBLE", "The same for memory."),
        measured("covered_s", "DOUBLE", "The part of the hour inside the trace: 3,600 but for the first and last."),
    ),
)


def panels(select: Select) -> Grid:
    def areas(measure: str, resource: str) -> HourlyAreas:
        share = f"{resource.lower()}_share"
        points = select(f"""
            WITH load AS (FROM rows WHERE measure = '{measure}' AND {share} IS NOT NULL),
                 hours AS (SELECT hour, count(DISTINCT cell) AS cells FROM load GROUP BY hour)
            SELECT coalesce(tier, 'unknown') AS series, hour AS x, sum({share}) / any_value(cells) AS y
            FROM load JOIN hours USING (hour) GROUP BY series, x ORDER BY ALL""")
        has_amounts = select(f"FROM rows WHERE measure = '{measure}' LIMIT 1")
        if_empty = "No machine capacities" if has_amounts else f"No {measure}"
        y = Axis("Share of capacity", percent=True)
        return HourlyAreas(f"{resource} {measure}", points, Axis("Hour", whole=True), y, TIER_STYLES, if_empty)

    return [[areas(measure, resource) for resource in ("CPU", "Memory")] for measure in ("usage", "allocation")]


ANALYSIS = Analysis(
    TABLE,
    ("instance_events", "instance_usage", "machine_events"),
    "Load by the hour",
    "Hourly means by tier, stacked, as shares of the capacity of all machines that the cell ever had. Allocation is "
    "the sum of requests, and may exceed it. Tasks in an alloc count through it. Several cells are averaged.",
    panels,
)

"""The tables that every suite and importer fills."""

from perf_assets.store import Column, Table

RUN_ID = Column("run_id", "VARCHAR", "The benchmark run or import.")
SUITE = Column("suite", "VARCHAR", "The suite.")
REVISION = Column("revision", "VARCHAR", "What was tested: by default the version of the system under test.")

BENCHMARK_RUNS = Table(
    "benchmark_runs",
    "One row per benchmark run, measured here or imported.",
    (
        RUN_ID,
        SUITE,
        REVISION,
        Column("status", "VARCHAR", "`running`, `succeeded`, `failed` or `cancelled`. Finished cases are always kept."),
        Column("started_at", "TIMESTAMPTZ", "When it started; null where an imported file does not say."),
        Column("finished_at", "TIMESTAMPTZ", "When it ended."),
        Column("environment_id", "VARCHAR", "The name given as `--environment`, else a hash of `environment`."),
        Column("environment", "VARCHAR", "Hardware and backend, as JSON."),
        Column("parameters_id", "VARCHAR", "A hash of `parameters`."),
        Column("parameters", "VARCHAR", "The sizes and options that shape the numbers, as JSON."),
        Column("versions", "VARCHAR", "Software versions, as JSON."),
        Column("load_average", "DOUBLE", "The machine's one-minute load average as the run began."),
        Column("client_cpu_s", "DOUBLE", "CPU time that the load generator itself used."),
        Column("skipped", "VARCHAR", "Cases that were not run, each with its reason, as JSON."),
        Column("error", "VARCHAR", "Why the run failed."),
        Column("source", "VARCHAR", "The file that it was imported from."),
        Column("source_hash", "VARCHAR", "That file's content hash."),
        Column("branch", "VARCHAR", "The branch that was tested; null where none was named."),
    ),
)

BENCHMARK_METRICS = Table(
    "benchmark_metrics",
    "One row per metric of a run. A metric that could not be measured has no row.",
    (
        RUN_ID,
        SUITE,
        REVISION,
        Column("name", "VARCHAR", "The metric."),
        Column("value", "DOUBLE", "Its value.", ("benchmark_samples.value",)),
        Column("unit", "VARCHAR", "Its unit, where known."),
        Column("better", "VARCHAR", "`lower`, `higher`, or null where neither is."),
        Column("std", "DOUBLE", "For a mean, the samples' standard deviation.", ("benchmark_samples.value",)),
        Column("sample_size", "BIGINT", "How many samples it rests on.", ("benchmark_samples.value",)),
        Column("sample_name", "VARCHAR", "The `name` of those samples.", ("benchmark_samples.name",)),
        Column("best", "DOUBLE", "Where a harness repeats the same work, its best repetition."),
        Column("median", "DOUBLE", "Where a harness repeats the same work, its median repetition."),
    ),
)

BENCHMARK_SAMPLES = Table(
    "benchmark_samples",
    "The raw samples. Each has a value or an error, never both.",
    (
        RUN_ID,
        Column("name", "VARCHAR", "What was sampled."),
        Column("value", "DOUBLE", "The sample."),
        Column("unit", "VARCHAR", "Its unit, where known."),
        Column("error", "VARCHAR", "Why the call failed."),
    ),
)

TABLES = (BENCHMARK_RUNS, BENCHMARK_METRICS, BENCHMARK_SAMPLES)

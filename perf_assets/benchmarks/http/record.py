"""Puts what the load generator found into a run."""

from perf_assets.benchmarks.http.mix import Mix
from perf_assets.benchmarks.http.options import LoadOptions
from perf_assets.benchmarks.http.result import Result
from perf_assets.benchmarks.http.tables import TABLES
from perf_assets.benchmarks.model import Metric
from perf_assets.benchmarks.recorder import Recorder


def describe_load(recorder: Recorder, options: LoadOptions, mix: Mix, **target: object) -> None:
    """Sets the run's parameters to `target` and the load, and adds the files that were read to its lineage."""
    recorder.run.parameters = {**target, **options.load_parameters, "requests": mix.digest}
    recorder.inputs |= mix.files


def record(recorder: Recorder, result: Result) -> None:
    """Takes a final result or a checkpoint, in place of any earlier one."""
    run = recorder.run
    run.reported = [Metric(**metric) for metric in result["metrics"]]
    run.client_cpu_s, run.error = result["client_cpu_s"], result["error"]
    for table in TABLES:
        recorder.other_tables[table] = [{"run_id": run.run_id, **row} for row in result["tables"].get(table.name, [])]

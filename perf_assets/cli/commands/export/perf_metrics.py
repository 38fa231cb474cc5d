import json
from pathlib import Path

import click

from perf_assets.cli.output import output_option, write_output
from perf_assets.text import printable


@click.command("perf-metrics")
@click.argument("run", required=False)
@output_option
def command(run: str | None, output: Path | None) -> None:
    """A run's metrics as the JSON of Ray's release tests.

    RUN is a run's id, or a suite for its newest run. By default, the newest run of all.
    """
    from perf_assets.benchmarks.perf_metrics import find_run, perf_metrics
    from perf_assets.catalog import open_store

    store = open_store()
    found = find_run(store, run)
    if found["status"] != "succeeded":
        warning = f"{found['run_id']} is marked {found['status']}, so it may lack metrics. {found['error'] or ''}"
        click.echo(printable(warning.strip()), err=True)
    write_output(output or Path("-"), json.dumps(perf_metrics(store, found), indent=2) + "\n")

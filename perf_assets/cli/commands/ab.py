import sys
import uuid
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

import click

from perf_assets.benchmarks.ab.options import AbOptions
from perf_assets.benchmarks.flags import config_of, parameters_of
from perf_assets.cli.output import format_option, output_option, print_rows, write_output
from perf_assets.errors import BadInputError
from perf_assets.text import printable


@click.command("ab", params=parameters_of(AbOptions))
@output_option
@format_option
def command(output: Path | None, output_format: str, **parsed: Any) -> None:
    """Run a suite with two settings in turns, until it is clear how they differ.

    \b
    perf-assets ab http --a http://127.0.0.1:8001 --b http://127.0.0.1:8002 --both '--rate 50'
    perf-assets ab serve --a '--pair 5:50' --b '--pair 50:50' --both '--kind throughput'

    Prints B over A for each metric, and writes one HTML page. Its runs join no history.
    Exit status: 0 no regression was shown, 1 B is worse, 2 too few pairs to judge, 3 a run failed.
    """
    config = config_of(AbOptions, parsed)
    AbOptions.of(config)

    from perf_assets.benchmarks.ab.page import comparisons, page_path
    from perf_assets.benchmarks.ab.verdicts import Judged
    from perf_assets.catalog import open_store
    from perf_assets.cli.runs import run_job

    run_id, store = str(uuid.uuid4()), open_store()
    run_job("ab", {"ab_comparisons": config}, run_id=run_id)
    with store.connect() as connection:
        [comparison] = comparisons(connection, run_id)
    if str(output) != "-":
        print_rows([field.name for field in fields(Judged)], map(astuple, comparison.rows), output_format)
    if output:
        write_output(output, page_path(store, comparison.id).read_text(encoding="utf-8"))
    for note in comparison.notes:
        click.echo(printable(note), err=True)
    if comparison.facts["outcome"] == "too few pairs":
        raise BadInputError(comparison.summary)
    click.echo(printable(comparison.summary), err=True)
    sys.exit(1 if comparison.facts["outcome"] == "regression" else 0)

from pathlib import Path

import click

from perf_assets.cli.output import output_option, write_output


@click.command("report")
@output_option
def command(output: Path | None) -> None:
    """Write one offline HTML file to send around.

    It shows what regressed, every series, the latest runs, comparisons, pipeline timelines and the study of each cell.
    It is kept as report.html in the data folder. With --output it goes there alone, and the data folder is only read.
    """
    from perf_assets.catalog import open_store

    store = open_store()
    if output:
        from perf_assets.report.page import build_report

        write_output(output, build_report(store).html)
    else:
        from perf_assets.cli.runs import run_job

        run_job("write_report")
        click.echo(store.layout.report)

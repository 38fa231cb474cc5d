from pathlib import Path

import click

from perf_assets.cli.output import output_option, write_output


@click.command("report")
@output_option
def command(output: Path | None) -> None:
    """Write one offline HTML file to send around.

    It shows what regressed, every series, the latest runs, pipeline timelines and figure 8. It is kept as report.html
    in the data folder; --output writes a copy.
    """
    from perf_assets.cli.runs import run_job

    [materialization] = run_job("write_report").asset_materializations_for_node("report")
    path = Path(str(materialization.metadata["path"].value))
    if output:
        write_output(output, path.read_text(encoding="utf-8"))
    else:
        click.echo(path)

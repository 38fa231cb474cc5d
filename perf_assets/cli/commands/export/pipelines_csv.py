from pathlib import Path

import click

from perf_assets.cli.output import output_option, write_output


def _separator(_context: click.Context, _option: click.Parameter, text: str) -> str:
    separator = "\t" if text in ("tab", r"\t") else text
    if len(separator) != 1 or separator in '"\r\n':
        raise click.BadParameter("give one character other than a quote or a line break, or the word tab.")
    return separator


@click.command("pipelines-csv")
@click.argument("runs", metavar="[RUN]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every pipeline run that is kept.")
@click.option("--separator", default=",", callback=_separator, help="One character, or tab.  [default: ,]")
@click.option("--seconds", is_flag=True, help="Write times as seconds, not as 0:02:52.")
@output_option
def command(runs: tuple[str, ...], everything: bool, separator: str, seconds: bool, output: Path | None) -> None:
    """Pipeline runs as the CSV of kfp-tekton's performance test.

    RUN is a benchmark run's id. By default, the last benchmark or import that had pipeline runs.
    """
    from perf_assets.benchmarks.pipelines.export import pipelines_csv
    from perf_assets.catalog import open_store

    text = pipelines_csv(open_store(), runs, everything=everything, separator=separator, seconds=seconds)
    write_output(output or Path("-"), text)

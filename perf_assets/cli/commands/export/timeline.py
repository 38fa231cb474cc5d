from pathlib import Path

import click

from perf_assets.cli.output import output_option, write_output


@click.command("timeline")
@click.argument("pipeline_run")
@output_option
def command(pipeline_run: str, output: Path | None) -> None:
    """A pipeline run's tasks on a timeline, as SVG.

    PIPELINE_RUN is a pipeline_run_id, or the name of a run or of a pipeline, for its newest run.
    """
    from perf_assets.benchmarks.pipelines.pictures import timeline_svg
    from perf_assets.catalog import open_store

    write_output(output or Path("-"), timeline_svg(open_store(), pipeline_run))

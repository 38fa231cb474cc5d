from pathlib import Path

import click

from perf_assets.cli.output import output_option, write_output


@click.command("timeline")
@click.argument("pipeline_run")
@output_option
def command(pipeline_run: str, output: Path | None) -> None:
    """A pipeline run's tasks, their phases and its critical path, as SVG.

    PIPELINE_RUN is a pipeline_run_id, or the name of a run or of a pipeline, for its newest run.
    """
    from perf_assets import charts

    charts.warm_up()
    from perf_assets.benchmarks.pipelines.figures import find_timeline
    from perf_assets.catalog import open_store

    write_output(output or Path("-"), charts.to_svg(find_timeline(open_store(), pipeline_run)))

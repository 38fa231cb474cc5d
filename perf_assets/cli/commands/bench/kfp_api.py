import os
from typing import Any

import click

from perf_assets.cli.pipelines import KFP_SETTINGS, located, pipeline_options, take
from perf_assets.cli.suites import run_suite, suite_options
from perf_assets.errors import NotConfiguredError


def _numbers(_context: click.Context, _option: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(each) for each in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of whole numbers, such as 1,4,16.") from None


@click.command("kfp-api")
@click.argument("pipeline", default="no-op")
@click.option("--runs", type=click.IntRange(min=1), metavar="N", help="Runs at each concurrency.")
@click.option("--warmup", type=click.IntRange(min=0), metavar="N", help="Runs first, which are not recorded.")
@click.option("--concurrency", metavar="N,N…", callback=_numbers, help="Numbers of calls at a time.")
@click.option("--history", metavar="N,N…", callback=_numbers, help="Numbers of runs to time listing at; 0 for none.")
@pipeline_options
@suite_options
def command(pipeline: str, output_format: str, **options: Any) -> None:
    """Time a Kubeflow Pipelines server's API.

    Uploads PIPELINE, then creates, gets, lists and deletes runs of it, and removes all that it made.
    PIPELINE is a file, a URL, or a built-in workload: no-op (the default), chain:N or fan-out:N.
    """
    from perf_assets.defs.pipelines.resources import KFP_NOT_CONFIGURED, KfpResource

    settings = take(options, KFP_SETTINGS)
    if not KfpResource(endpoint=settings["endpoint"]).is_configured:
        raise NotConfiguredError(KFP_NOT_CONFIGURED)
    if "://" in pipeline and ("?" in pipeline or "@" in pipeline):
        # A signed URL is a secret, and a run keeps its config.
        os.environ["KFP_PIPELINE_URL"] = pipeline
        options["pipeline"] = {"env": "KFP_PIPELINE_URL"}
    else:
        options["pipeline"] = located(pipeline)
    run_suite("kfp_api", options, output_format, resources={"kfp": settings})

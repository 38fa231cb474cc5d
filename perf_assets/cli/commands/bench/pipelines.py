from typing import Any

import click

from perf_assets.cli.pipelines import KFP_SETTINGS, absolute, located, pipeline_options, take
from perf_assets.cli.suites import run_suite, suite_options
from perf_assets.errors import BadInputError

KFP = (*KFP_SETTINGS, "experiment")
OPTIONS_BY_BACKEND = {
    "local": (),
    "kfp": (*KFP, "image", "keep_runs"),
    "kfp-tekton": (*KFP, "image", "keep_runs", "kfp_tekton_python"),
    "tekton": ("kubeconfig", "context", "namespace", "api", "timeout_s", "image", "keep_runs"),
}


@click.command("pipelines")
@click.argument("pipelines", metavar="[PIPELINE]...", nargs=-1)
@click.option("--backend", type=click.Choice(list(OPTIONS_BY_BACKEND)), default="local", show_default=True)
@click.option("--copies", type=click.IntRange(min=1), metavar="N", help="Runs of each, where a list does not say.")
@click.option("--workers", type=click.IntRange(min=1), metavar="N", help="Runs at a time.  [default: 1]")
@click.option("--root", metavar="FOLDER", callback=absolute, help="What a list's paths are relative to.")
@click.option("--experiment", metavar="NAME", help="The KFP experiment.  [default: perf-assets]")
@click.option("--keep-runs", is_flag=True, default=None, help="Leave the runs on the server afterwards.")
@pipeline_options
@click.option("--kubeconfig", metavar="FILE", callback=absolute, help="For tekton. By default as kubectl finds it.")
@click.option("--context", metavar="NAME", help="The kubeconfig's context.")
@click.option("--kfp-tekton-python", metavar="FILE", callback=absolute, help="A Python that has kfp-tekton.")
@suite_options
def command(pipelines: tuple[str, ...], output_format: str, **options: Any) -> None:
    """Run pipelines, and show where their time goes.

    Each PIPELINE is a built-in workload (no-op, chain:N or fan-out:N; by default all three), a pipeline's file,
    or a YAML file that lists pipeline_scripts.
    """
    backend = options["backend"]
    _refuse_other_backends_options(backend, options)
    settings = take(options, (*KFP_SETTINGS, "kfp_tekton_python", "kubeconfig", "context"))
    options["pipelines"] = [located(each) for each in pipelines]
    run_suite("pipelines", options, output_format, resources={"tekton" if backend == "tekton" else "kfp": settings})


def _refuse_other_backends_options(backend: str, options: dict[str, Any]) -> None:
    """Otherwise `--endpoint` without `--backend` would measure this machine and pass for the cluster."""
    for option in command.params:
        takers = [name for name, taken in OPTIONS_BY_BACKEND.items() if option.name in taken]
        if takers and backend not in takers and options[str(option.name)] is not None:
            raise BadInputError(f"{option.opts[0]} is for --backend {' or '.join(takers)}, and this is {backend}.")

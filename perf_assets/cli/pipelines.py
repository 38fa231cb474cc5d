"""The options that `bench kfp-api` and `bench pipelines` share."""

from pathlib import Path
from typing import Any

import click

from perf_assets.cli.output import Command

KFP_SETTINGS = ("endpoint", "api", "namespace", "token_file", "ca_file", "timeout_s")
SECONDS = click.FloatRange(0, 30 * 86400, min_open=True)


def absolute(_context: click.Context, _option: click.Parameter, path: str | None) -> str | None:
    """So that the run can be launched again from the UI. A link stays a link: a virtual environment's Python is one."""
    return path and str(Path(path).expanduser().absolute())


def located(pipeline: str) -> str:
    return str(Path(pipeline).absolute()) if Path(pipeline).is_file() else pipeline


def _endpoint(_context: click.Context, _option: click.Parameter, endpoint: str | None) -> str | None:
    """Checked before the run, which keeps its config and would keep a password with it."""
    from perf_assets.engines.kfp.access import checked_endpoint

    return endpoint and checked_endpoint(endpoint)


def _parameters(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"{malformed[0]!r} is not NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs)


def pipeline_options(command: Command) -> Command:
    options: list[Any] = [
        click.option(
            "--param", "parameters", metavar="NAME=VALUE", multiple=True, callback=_parameters, help="Repeatable."
        ),
        click.option("--image", help="The image in which built-in workloads run `true`.  [default: busybox]"),
        click.option("--run-timeout", "run_timeout_s", type=SECONDS, metavar="S", help="Per run.  [default: 3600]"),
        click.option("--timeout", "timeout_s", type=SECONDS, metavar="S", help="Per call.  [default: 30]"),
        click.option("--endpoint", metavar="URL", callback=_endpoint, help="The KFP server.  [default: KFP_ENDPOINT]"),
        click.option("--api", type=click.Choice(["v2beta1", "v1beta1", "v1"]), help="By default the newest served."),
        click.option("--namespace", "-n", help="Where runs are made."),
        click.option("--token-file", metavar="FILE", callback=absolute, help="Or set KFP_TOKEN or KFP_COOKIES."),
        click.option("--ca-file", metavar="FILE", callback=absolute, help="The certificate of KFP's private CA."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def take(options: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: options.pop(name) for name in names}

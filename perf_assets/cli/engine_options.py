"""The options that say where a cell's rows are worked on, which `trace` and `study` share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

Resources = dict[str, dict[str, Any]]

_OPTIONS = (
    click.option(
        "--engine",
        type=click.Choice(["local", "spark"], case_sensitive=False),
        help="Where to read and count. By default PERF_ASSETS_ENGINE, else local.",
    ),
    click.option(
        "--spark-master",
        metavar="URL",
        help="Such as spark://host:7077; implies Spark. By default PERF_ASSETS_SPARK_MASTER, else this machine.",
    ),
    click.option("--spark-conf", metavar="NAME=VALUE", multiple=True, help="A Spark property. Repeat it for several."),
    click.option("--spark-timeout-s", type=click.FloatRange(1, 86_400), help="Wait for executors.  [default: 300]"),
    click.option(
        "--memory-limit-mb", type=int, help="Memory to stay within; on a cluster, per task. By default 1000 a core."
    ),
    click.option("--spill-folder", type=click.Path(file_okay=False), help="Where rows wait.  [default: data/spill]"),
)


def engine_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them on as `resources`: the settings of the engine's Dagster resources."""

    @wraps(command)
    def with_resources(**options: Any) -> None:
        from perf_assets.engines.spark.cluster import parse_settings

        spark = {
            "master": options.pop("spark_master"),
            "settings": parse_settings(options.pop("spark_conf")),
            "timeout_s": options.pop("spark_timeout_s"),
        }
        resources = {
            "trace_engine": {name: options.pop(name) for name in ("engine", "memory_limit_mb", "spill_folder")},
            "spark": {name: value for name, value in spark.items() if value is not None},
        }
        command(resources=resources, **options)

    for option in reversed(_OPTIONS):
        with_resources = option(with_resources)
    return with_resources


def numbers(context: click.Context, option: click.Parameter, text: str | None) -> list[float] | None:
    """The callback of an option whose value is numbers between commas."""
    try:
        return None if text is None else [float(number) for number in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"{text!r} is not numbers between commas, such as 0.25,0.5,0.75.") from None

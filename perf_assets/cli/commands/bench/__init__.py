"""One module per suite, each exposing `command`."""

import click

from perf_assets.plugins import collect

command = click.Group("bench", collect(__name__, "command"), help="Run a benchmark suite and keep its results.")

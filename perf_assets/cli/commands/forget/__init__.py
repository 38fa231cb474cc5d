"""One module per thing that can be forgotten, each exposing `command`."""

import click

from perf_assets.plugins import collect

command = click.Group("forget", collect(__name__, "command"), help="Delete stored results. Nothing else does.")

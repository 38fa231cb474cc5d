"""One module per format, each exposing `command`."""

import click

from perf_assets.plugins import collect

command = click.Group("export", collect(__name__, "command"), help="Write results in the formats of other tools.")

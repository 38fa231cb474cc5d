"""The `perf-assets` command. Commands import what they need when they run, so that `--help` stays quick."""

import atexit
import gc
import logging
import os
import sys
from typing import Any

import click

import perf_assets
from perf_assets.cli import interrupts, streams
from perf_assets.errors import PerfAssetsError, RunFailedError
from perf_assets.plugins import collect
from perf_assets.text import printable


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(printable(record.getMessage()), err=True)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with interrupts.raised():
                return super().invoke(ctx)
        except BrokenPipeError:
            sys.exit(streams.CLOSED_PIPE_STATUS)
        except (KeyboardInterrupt, click.Abort):
            message, status = "Interrupted. What was finished is kept.", interrupts.EXIT_STATUS
        except PerfAssetsError as error:
            message, status = f"Error: {error}", error.exit_status
        except OSError as error:
            message, status = f"Error: {error}", RunFailedError.exit_status
        click.echo(printable(message), err=True)
        sys.exit(status)


@click.group(cls=_Commands, commands=collect("perf_assets.cli.commands", "command"))
@click.version_option(perf_assets.__version__, prog_name="perf-assets")
@click.help_option("-h", "--help")
def main() -> None:
    """Benchmark compute clusters and study their traces.

    Results are kept in ./data, or in the folder that PERF_ASSETS_DATA names.
    Exit status: 0 success, 1 a regression, 2 bad input, 3 a run or an outside system failed.
    """
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    # Importing Dagster makes half a million objects that live to the end. Searching them for garbage, meanwhile
    # and at exit, would add a third to a short command.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    streams.install()
    log = logging.getLogger("perf_assets")
    log.setLevel(logging.INFO)
    log.handlers = [_Messages()]

"""The `perf-assets` command. Commands import what they need when they run, so that `--help` stays quick."""

import atexit
import gc
import logging
import os
import signal
import sys
import traceback
from contextlib import suppress
from io import TextIOWrapper
from typing import Any

import click

import perf_assets
from perf_assets.cli import interrupts
from perf_assets.errors import PerfAssetsError, RunFailedError
from perf_assets.plugins import collect
from perf_assets.text import printable

# As other tools end under `| head`. Click's own 1 would read as a regression.
CLOSED_PIPE_STATUS = 128 + signal.SIGPIPE


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _tell(record.getMessage())


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with interrupts.raised():
                return super().invoke(ctx)
        except BrokenPipeError:
            sys.exit(CLOSED_PIPE_STATUS)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (KeyboardInterrupt, click.Abort):
            message, status = "Interrupted. What was finished is kept.", interrupts.EXIT_STATUS
        except PerfAssetsError as error:
            message, status = f"Error: {error}", error.exit_status
        except (OSError, MemoryError) as error:
            message, status = f"Error: {str(error) or 'out of memory'}", RunFailedError.exit_status
        except Exception:
            # Python's own status would be 1, which CI reads as a regression.
            message, status = f"{traceback.format_exc()}This is a fault in perf-assets.", RunFailedError.exit_status
        _tell(message)
        sys.exit(status)


def _tell(message: str) -> None:
    """Work and clean-up go on where there is no room to tell of them."""
    with suppress(OSError):
        click.echo(printable(message), err=True)


def _drop_unwritten() -> None:
    """At exit, Python would try again what could not be written, print the exception, and change the status to 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@click.group(cls=_Commands, commands=collect("perf_assets.cli.commands", "command"))
@click.version_option(perf_assets.__version__, prog_name="perf-assets")
@click.help_option("-h", "--help")
def main() -> None:
    """Benchmark compute clusters and study their traces.

    Results are kept in ./data, or in the folder that PERF_ASSETS_DATA names.
    Exit status: 0 success, 1 a regression, 2 bad input, 3 a run or an outside system failed.
    """
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    # Importing Dagster makes half a million objects that live to the end. Searching them for garbage, meanwhile
    # and at exit, would add a third to a short command.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    atexit.register(_drop_unwritten)
    log = logging.getLogger("perf_assets")
    log.setLevel(logging.INFO)
    log.handlers = [_Messages()]

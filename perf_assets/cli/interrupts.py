"""Makes Ctrl-C and SIGTERM end a command with a message, wherever they strike."""

import logging
import os
import signal
import sys
import threading

import click

EXIT_STATUS = 130


def install() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.unraisablehook = _repeat_lost_interrupt
    # Its pool logs a traceback of any exception that passes through, then raises it.
    logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)


def _repeat_lost_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python prints and drops an exception that is raised inside a finaliser."""
    if is_interrupt(unraisable.exc_value):
        threading.Timer(0.01, os.kill, [os.getpid(), signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(unraisable)


def is_interrupt(error: BaseException | None) -> bool:
    """Dagster, DuckDB and extension modules that are being imported each turn Ctrl-C into an error of their own."""
    causes: list[BaseException] = []
    while error and error not in causes:
        causes.append(error)
        error = error.__cause__ or error.__context__
    return any(
        isinstance(cause, KeyboardInterrupt | click.Abort)
        or type(cause).__name__ == "DagsterExecutionInterruptedError"
        or str(cause) == "Query interrupted"
        for cause in causes
    )

"""Makes Ctrl-C and SIGTERM end a command with a message, wherever they strike."""

import logging
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from types import FrameType

import click

EXIT_STATUS = 130


class _Interrupt(KeyboardInterrupt):
    """If KeyboardInterrupt itself passes through `exec`, Python ends by the signal, whatever status it is given."""


def install() -> None:
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt)
    sys.unraisablehook = _repeat_lost_interrupt
    # Its pool logs a traceback of any exception that passes through, then raises it.
    logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """DuckDB aborts the process if an exception passes through its native module while that loads."""
    if not any(each.f_code.co_qualname.startswith("ExtensionFileLoader.") for each, _ in traceback.walk_stack(frame)):
        raise _Interrupt
    _repeat(number)


def _repeat(number: int) -> None:
    with suppress(RuntimeError):  # Python is ending already, and starts no more threads.
        threading.Timer(0.01, os.kill, [os.getpid(), number]).start()


def _repeat_lost_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python prints and drops an exception that is raised inside a finaliser."""
    if is_interrupt(unraisable.exc_value):
        _repeat(signal.SIGINT)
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

"""Makes Ctrl-C and SIGTERM end a command with a message."""

import logging
import os
import select
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

EXIT_STATUS = 130
SIGNALS = (signal.SIGINT, signal.SIGTERM)


class _Interrupt(KeyboardInterrupt):
    """If KeyboardInterrupt itself passes through `exec`, Python ends by the signal, whatever status it is given."""


@contextmanager
def raised() -> Iterator[None]:
    """In the block either signal raises KeyboardInterrupt. After it, with nothing to clear up, it ends the process."""
    # Python writes each signal's number to this pipe, whoever's handler is in place.
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)

    received: set[int] = set()

    def was_signalled() -> bool:
        while select.select([reader], [], [], 0)[0]:
            received.update(os.read(reader, 4096))
        return not received.isdisjoint(SIGNALS)

    # After an interrupt, objects that it left half made complain as they are freed, and this pool logs a traceback.
    sys.unraisablehook = lambda unraisable: was_signalled() or sys.__unraisablehook__(unraisable)
    logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)
    try:
        _handle_with(_interrupt)
        # DuckDB aborts the process on an exception while it loads, so the signals wait.
        unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
        import duckdb  # noqa: F401

        signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
        yield
    except BaseException as error:
        # Dagster and DuckDB turn the exception into errors of their own, some with no link to it.
        if was_signalled() and not isinstance(error, SystemExit):
            raise _Interrupt from None
        raise
    finally:
        _handle_with(signal.SIG_DFL)


def _handle_with(handler: Any) -> None:
    for number in SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def _interrupt(*_: object) -> None:
    raise _Interrupt

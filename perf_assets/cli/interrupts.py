"""Makes Ctrl-C and SIGTERM end a command with a message, wherever they strike."""

import logging
import os
import select
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from types import FrameType

EXIT_STATUS = 130
SIGNALS = (signal.SIGINT, signal.SIGTERM)

Handler = Callable[[int, FrameType | None], object]


class _Interrupt(KeyboardInterrupt):
    """If KeyboardInterrupt itself passes through `exec`, Python ends by the signal, whatever status it is given."""


@contextmanager
def raised() -> Iterator[None]:
    """In the block either signal raises KeyboardInterrupt. After it, with nothing to clear up, it ends the process."""
    signal.set_wakeup_fd(_signal_pipe()[1], warn_on_full_buffer=False)
    sys.unraisablehook = _repeat_lost_interrupt
    # Its pool logs a traceback of any exception that passes through, then raises it.
    logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)
    sys.meta_path.insert(0, _ImportWatcher())
    try:
        _handle_with(_interrupt)
        yield
    except BaseException as error:
        # Dagster and DuckDB turn the exception into errors of their own, some with no link to it.
        if _was_signalled() and not isinstance(error, SystemExit):
            raise _Interrupt from None
        raise
    finally:
        _handle_with(signal.SIG_DFL)


@cache
def _signal_pipe() -> tuple[int, int]:
    """Python writes each signal to it, whoever's handler is in place."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    return reader, writer


def _was_signalled() -> bool:
    return bool(select.select([_signal_pipe()[0]], [], [], 0)[0])


def _handle_with(handler: Handler | signal.Handlers) -> None:
    for number in SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def _interrupt(_number: int, _frame: FrameType | None) -> None:
    raise _Interrupt


@dataclass
class _AfterImports:
    """Native modules answer an exception during an import by aborting, by dropping it, or by never loading again."""

    handler: Handler

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if any(each.f_code.co_filename == "<frozen importlib._bootstrap>" for each, _ in traceback.walk_stack(frame)):
            _repeat(number)
        else:
            self.handler(number, frame)


class _ImportWatcher:
    """Finds no module. It wraps the handlers of the moment as an import begins, since each asset gets Dagster's."""

    def find_spec(self, *_: object, **__: object) -> None:
        if threading.current_thread() is threading.main_thread():
            for number in SIGNALS:
                if callable(handler := signal.getsignal(number)) and not isinstance(handler, _AfterImports):
                    signal.signal(number, _AfterImports(handler))


def _repeat(number: int) -> None:
    with suppress(RuntimeError):  # Python is ending already, and starts no more threads.
        threading.Timer(0.01, os.kill, [os.getpid(), number]).start()


def _repeat_lost_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python prints and drops an exception that is raised inside a finaliser."""
    if unraisable.exc_type.__name__ in (_Interrupt.__name__, "DagsterExecutionInterruptedError"):
        _repeat(signal.SIGINT)
    elif not _was_signalled():  # After an interrupt, objects that it left half made complain as they are freed.
        sys.__unraisablehook__(unraisable)

"""A line that tells how a run is going."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

LOG_EVERY_S = 5


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Gives a function that rewrites one line of a terminal. Elsewhere it logs a line every few seconds."""
    logged_at = time.monotonic()

    def log_now_and_then(line: str) -> None:
        nonlocal logged_at
        if time.monotonic() - logged_at >= LOG_EVERY_S:
            logged_at = time.monotonic()
            log.info("%s", line)

    if not sys.stderr.isatty():
        yield log_now_and_then
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield lambda line: live.update(Text(line), refresh=True)

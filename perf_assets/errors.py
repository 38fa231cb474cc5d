"""Failures that users should read as a message. Each names the thing, the cause and the way out."""

from types import TracebackType


class PerfAssetsError(Exception):
    """A failure that ends a command with `exit_status` and no traceback."""

    exit_status = 3

    @property
    def __traceback__(self) -> TracebackType | None:
        """None, so that Dagster's run page shows the message alone. Python's own reports still have the stack."""
        return None

    @__traceback__.setter
    def __traceback__(self, traceback: TracebackType | None) -> None:
        self.with_traceback(traceback)


class BadInputError(PerfAssetsError):
    """A file, an option or a setting is wrong."""

    exit_status = 2


class RunFailedError(PerfAssetsError):
    """A run, or an outside system, failed."""


class NotConfiguredError(BadInputError):
    """An outside system has no settings. The message says what to set."""

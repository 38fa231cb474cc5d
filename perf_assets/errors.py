"""Failures that users should read as a message. Each names the thing, the cause and the way out."""


class PerfAssetsError(Exception):
    """A failure that ends a command with `exit_status` and no traceback."""

    exit_status = 3


class BadInputError(PerfAssetsError):
    """A file, an option or a setting is wrong."""

    exit_status = 2


class RunFailedError(PerfAssetsError):
    """A run, or an outside system, failed."""


class NotConfiguredError(BadInputError):
    """An outside system has no settings. The message says what to set."""

"""Options that name where results are filed."""

import click


def label(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    """An unset variable in `--revision "$COMMIT"` must not file the run under the default."""
    if text is not None and not text.strip():
        raise click.BadParameter("it is empty. Is a variable unset?")
    return text and text.strip()

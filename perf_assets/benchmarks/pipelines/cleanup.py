"""Removes what a benchmark made on a server, even if the benchmark was killed."""

import logging
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from perf_assets.benchmarks.model import canonical, fingerprint
from perf_assets.errors import RunFailedError
from perf_assets.store.files import write_atomically

log = logging.getLogger(__name__)


@contextmanager
def tagged(
    notes: Path, place: Mapping[str, Any], remove: Callable[[str], None], *, keep: bool = False
) -> Iterator[str]:
    """A tag for all that the block makes at `place`, which is removed afterwards.

    Removing by tag also finds what a call made whose reply was lost. A file under `notes` outlives a kill, and
    the next benchmark at the same place acts on it: benchmarks run alone, so any note that it finds is a dead one's.
    """
    folder = notes / fingerprint(place)

    def clean_up(note: Path) -> None:
        try:
            remove(note.name)
        except RunFailedError as error:
            raise RunFailedError(
                f"What is marked {note.name} is still on the server. The next benchmark there will remove it. {error}"
            ) from None
        note.unlink(missing_ok=True)

    def try_to_clean_up(note: Path) -> None:
        try:
            clean_up(note)
        except RunFailedError as error:
            log.warning("%s", error)

    for earlier in sorted(folder.glob("perf-assets-*")):
        log.info("Removing what an earlier benchmark left behind (%s).", earlier.name)
        try_to_clean_up(earlier)
    note = folder / f"perf-assets-{uuid.uuid4().hex[:12]}"
    if keep:
        log.info("The runs stay on the server, marked %s.", note.name)
        yield note.name
        return
    write_atomically(note, canonical(place))
    try:
        yield note.name
    except BaseException:
        try_to_clean_up(note)
        raise
    try:
        clean_up(note)
    except RunFailedError:
        raise
    except BaseException:
        # Ctrl-C is no reason to leave half of it there. A second one is.
        try_to_clean_up(note)
        raise

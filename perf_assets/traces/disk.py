"""Where rows are spilled, how much disk they will take, and the refusal of work that cannot fit."""

import logging
import shutil
from pathlib import Path

from perf_assets import settings
from perf_assets.errors import BadInputError
from perf_assets.store.layout import Layout

log = logging.getLogger(__name__)

# Generated cells take 14 bytes a row. Real ones have more jobs, a longer span and less even amounts.
BYTES_PER_ROW = 24
MENTIONED_FROM_ROWS = 10_000_000


def spill_folder(data: Path, given: Path | str | None = None) -> Path:
    """The `given` one, else PERF_ASSETS_SPILL, else the data folder's."""
    return settings.local_folder(given, "The spill folder") if given else settings.spill_folder() or Layout(data).spill


def check_room(folder: Path, rows: int) -> None:
    """Call it before `rows` are written to `folder`, which need not exist yet."""
    needed = rows * BYTES_PER_ROW
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    need = f"About {rows:,} rows need up to {_size(needed)} in {folder}"
    if needed > free:
        raise BadInputError(
            f"{need}, where {_size(free)} are free. Make room, read fewer shards, or set PERF_ASSETS_DATA "
            "(for spill, PERF_ASSETS_SPILL) to a folder on a larger disk."
        )
    if rows >= MENTIONED_FROM_ROWS:
        log.info("%s; %s are free.", need, _size(free))


def _size(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 10**9 else f"{size / 1e6:.1f} MB"

"""Compares the files under some paths with what the cells already hold."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from perf_assets.errors import BadInputError
from perf_assets.inbox import Found, scan
from perf_assets.traces.files import TraceFile, stamp_of, stored_path
from perf_assets.traces.naming import cell_of, is_passed_over


@dataclass(frozen=True)
class Changes:
    kept: list[TraceFile]
    to_read: dict[str, Found]
    removed: list[TraceFile]

    def __bool__(self) -> bool:
        return bool(self.to_read or self.removed)


class Sources:
    """The shards under `paths`, by default in the data folder's `traces`. With `cell`, they all belong to it."""

    def __init__(self, data: Path, paths: Sequence[Path | str] = (), cell: str | None = None) -> None:
        roots = [Path(path).expanduser().resolve() for path in paths]
        if missing := [root for root in roots if not root.exists()]:
            raise BadInputError(f"{missing[0]} does not exist.")
        data = data.resolve()
        # A file keeps its own name even if it is a link, since the name tells its table and cell.
        roots = [
            Path(path).expanduser().parent.resolve() / Path(path).name if root.is_file() else root
            for path, root in zip(paths, roots, strict=True)
        ] or [data / "traces"]
        self._data = data
        self._folders = tuple(os.path.join(root, "") for root in roots)  # noqa: PTH118 - ends in one separator
        self.found: dict[str, Found] = {}
        self.cells: dict[str, list[str]] = defaultdict(list)
        for file in (file for root in roots for file in scan(root) if not is_passed_over(file.path)):
            self.found[path := stored_path(data, file.path)] = file
            self.cells[cell or cell_of(file.path)].append(path)

    def covers(self, file: TraceFile) -> bool:
        return file.path in self.found or os.path.join(self._data, file.path).startswith(self._folders)  # noqa: PTH118

    def changes(self, cell: str, known: Iterable[TraceFile]) -> Changes:
        """A shard leaves its cell only when a folder that held it is read again without it."""
        kept, removed = [], []
        to_read = {path: self.found[path] for path in self.cells.get(cell, ())}
        for file in known:
            if found := self.found.get(file.path):
                if stamp_of(found) == file.stamp:
                    kept.append(file)
                    to_read.pop(file.path, None)
                else:
                    to_read[file.path] = found
            elif self.covers(file) and not (self._data / file.path).is_file():
                removed.append(file)
            else:
                kept.append(file)
        return Changes(kept, to_read, removed)

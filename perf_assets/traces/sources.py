"""Compares the files under some paths with what the cells already hold."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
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
        self._data = data = data.resolve()
        roots = [_root(data, Path(path).expanduser().absolute()) for path in paths]
        if missing := [root for root in roots if not root.exists()]:
            raise BadInputError(f"{missing[0]} does not exist.")
        roots = roots or [data / "traces"]
        self._folders = tuple(f"{name}{os.sep}" for root in roots for name in (root, os.path.realpath(root)))
        self._real = cache(lambda folder: os.path.realpath(folder) + os.sep)
        self.found: dict[str, Found] = {}
        self.cells: dict[str, list[str]] = defaultdict(list)
        for file in (file for root in roots for file in scan(root)):
            if not is_passed_over(file.path):
                self.found[path := stored_path(data, file.path)] = file
                self.cells[cell or cell_of(file.path)].append(path)

    def in_turn(self, cells: Iterable[str]) -> list[str]:
        """Cells that have files come first, so that a renamed one finds its parsed rows under the old name."""
        return sorted(cells, key=lambda cell: (cell not in self.cells, cell))

    def covers(self, file: TraceFile) -> bool:
        """Whether the file is or was under these paths, by whatever link it was read."""
        if file.path in self.found:
            return True
        path = os.path.join(self._data, file.path)  # noqa: PTH118 - Path objects triple the cost of a sensor tick
        return path.startswith(self._folders) or self._real(path.rpartition(os.sep)[0]).startswith(self._folders)

    def is_gone(self, file: TraceFile) -> bool:
        return file.path not in self.found and not os.path.isfile(self._data / file.path)  # noqa: PTH113 - never raises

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
            elif self.covers(file) and self.is_gone(file):
                removed.append(file)
            else:
                kept.append(file)
        return Changes(kept, to_read, removed)


def _root(data: Path, path: Path) -> Path:
    """A link keeps its own name, which tells the table and cell. In the data folder, the path is the sensor's."""
    if ".." in path.parts:
        path = path.resolve() if path.name == ".." else path.parent.resolve() / path.name
    inside = next((parent for parent in path.parents if parent.resolve() == data), None)
    return data / path.relative_to(inside) if inside else path.parent.resolve() / path.name

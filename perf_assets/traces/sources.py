"""Finds the shards under some paths and URLs, and compares them with what a cell already holds."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from perf_assets.errors import BadInputError
from perf_assets.inbox import Found, scan
from perf_assets.store.layout import Layout
from perf_assets.traces.buckets import Bucket, is_url
from perf_assets.traces.files import TraceFile, object_stamp, stamp_of, stored_path
from perf_assets.traces.kinds import PARSER_VERSION
from perf_assets.traces.naming import GOOGLES_PREFIX, cell_of, is_chosen, may_be_shard, parse_shards, shard_name

LISTING = ".listing.json"
"""Left by `download` beside the shards: how many the bucket has, by table and format."""


class Source(NamedTuple):
    stamp: str
    size: int
    shard_count: int | None = None
    settled: bool = True
    """False while the file may still be being copied."""


@dataclass(frozen=True)
class Changes:
    known: Sequence[TraceFile]
    files: list[TraceFile]
    """The cell's files from now on. Those that have to be read have no status."""

    def __bool__(self) -> bool:
        return self.files != list(self.known)


class Sources:
    """The shards under `paths`, by default in the data folder's `traces`. With `cell`, they all belong to it.

    `shards` chooses by number, as in `0-9,15`. Where a table comes in `file_format`, its other files are ignored.
    With `prune`, a shard whose file is missing leaves its cell.
    """

    def __init__(
        self,
        data: Path,
        paths: Sequence[Path | str] = (),
        cell: str | None = None,
        *,
        shards: str | None = None,
        file_format: str | None = None,
        prune: bool = False,
    ) -> None:
        self._data = data = data.resolve()
        self._cell, self._file_format, self._prune = cell, file_format, prune
        self._ranges = [] if shards is None else parse_shards(shards)
        self._real = cache(lambda folder: os.path.realpath(folder) + os.sep)
        self._listing = cache(_listing)
        self._has_files = cache(lambda folder: any(path.startswith(f"{folder}/") for path in self.found))
        self._unreadable: set[str] = set()
        self.found: dict[str, Source] = {}
        self.cells: dict[str, list[str]] = defaultdict(list)
        self.passed_over: list[str] = []

        urls = [str(path) for path in paths if is_url(str(path))]
        roots = [_root(data, Path(path).expanduser().absolute()) for path in paths if path not in urls]
        if not prune and (absent := next((root for root in roots if not os.path.exists(root)), None)):  # noqa: PTH110
            raise BadInputError(f"{absent} does not exist. Any rows that were read from it are kept.")
        self.paths = [*map(str, roots), *urls]
        """As given, but absolute."""
        roots = roots if paths else [Layout(data).traces]
        self.place = ", ".join(map(str, [*roots, *urls]))
        self._folders = tuple(f"{name}{os.sep}" for root in roots for name in (root, os.path.realpath(root)))
        self._urls = tuple(self._list_bucket(url) for url in urls)
        for root in roots:
            for found in scan(root):
                self._add_file(found)
        self._count_shards()

    def _add_file(self, found: Found) -> None:
        path = stored_path(self._data, found.path)
        if found == Found.unreadable(found.path) and not may_be_shard(path):
            # It may be a folder that hides shards, so it has to be reported.
            self._unreadable.add(path)
            self._add(path, Source(stamp_of(found), 0), cell_of(f"{path}/"))
        elif may_be_shard(path):
            name = shard_name(path)
            folder = found.path.rpartition(os.sep)[0]
            count = name.shard_count or self._listing(folder).get(f"{name.table} {name.format}")
            self._add(path, Source(stamp_of(found), found.size, count, found.settled), cell_of(path))
        else:
            self.passed_over.append(path)

    def _list_bucket(self, url: str) -> str:
        """Adds the shards under `url`, and returns what their paths start with."""
        bucket, folder = Bucket.of(url)
        objects = {bucket.url(stored.name): stored for stored in bucket.objects(folder)}
        shards = [path for path in objects if may_be_shard(path) and not path.rpartition("/")[2].startswith(".")]
        for path in shards:
            self._add(path, Source(object_stamp(objects[path]), objects[path].size), cell_of(path))
        return f"{bucket.url(folder)}/"

    def _count_shards(self) -> None:
        """Tells each shard how many its table has, where some were listed and not chosen."""
        if not self._ranges:
            return
        counts: dict[object, int] = defaultdict(int)
        numbered = [path for path in self.found if shard_name(path).is_googles]
        for path in numbered:
            least = max(self.found[path].shard_count or 0, shard_name(path).number[0] + 1)
            counts[_series(path)] = max(counts[_series(path)], least)
        for path in numbered:
            self.found[path] = self.found[path]._replace(shard_count=counts[_series(path)])

    def _add(self, path: str, source: Source, cell: str) -> None:
        if path not in self.found:
            self.found[path] = source
            if is_chosen(shard_name(path), self._ranges):
                self.cells[self._cell or cell].append(path)

    def covers(self, file: TraceFile) -> bool:
        """Whether the file is or was under these paths, by whatever link it was read."""
        if file.path in self.found:
            return True
        if is_url(file.path):
            return f"{file.path}/".startswith(self._urls)
        path = os.path.join(self._data, file.path, "")  # noqa: PTH118 - Path objects triple the cost of a sensor tick
        return path.startswith(self._folders) or self._real(path.rsplit(os.sep, 2)[0]).startswith(self._folders)

    def changes(self, cell: str, known: Sequence[TraceFile]) -> Changes:
        """What became of the `known` files, and which are new."""
        names = {path.rpartition("/")[2] for path in self.cells.get(cell, ())}
        files = {file.path: now for file in known if (now := self._as_it_stands(file, names))}
        for path in self.cells.get(cell, ()):
            is_known_folder = path in self._unreadable and any(file.path.startswith(f"{path}/") for file in known)
            if path not in files and not is_known_folder:
                files[path] = self._unread(cell, path)
        chosen = self._with_one_format(list(files.values()), known)
        return Changes(known, sorted(chosen, key=lambda file: file.path))

    def _unread(self, cell: str, path: str) -> TraceFile:
        source, name = self.found[path], shard_name(path)
        described = TraceFile(cell, path, name.kind, format=name.format, shard_count=source.shard_count)
        return replace(described, size_bytes=source.size, stamp=source.stamp)

    def _as_it_stands(self, file: TraceFile, names: set[str]) -> TraceFile | None:
        """None for a file that leaves the cell. `names` are those of the cell's files that were found."""
        if source := self.found.get(file.path):
            count = source.shard_count or file.shard_count
            is_outdated = file.status != "ignored" and file.parser_version != PARSER_VERSION
            if source.stamp != file.stamp or is_outdated:
                return replace(self._unread(file.cell, file.path), shard_count=count)
            is_same = not file.missing and count == file.shard_count
            return file if is_same else replace(file, missing=False, shard_count=count)
        if not self._is_missing(file):
            # An earlier version may have tried a file that is now passed over.
            return None if file.error and not may_be_shard(file.path) else replace(file, missing=False)
        # A file without rows was deleted or moved on purpose, unless its whole folder has just gone.
        folder, _, name = file.path.rpartition("/")
        was_deleted = file.status != "read" and (self._has_files(folder) or name in names)
        is_pruned = self._prune and (not self.paths or self.covers(file))
        return None if is_pruned or was_deleted else replace(file, missing=True)

    def _is_missing(self, file: TraceFile) -> bool:
        """A bucket is asked only when it is named."""
        if is_url(file.path):
            return self.covers(file) or bool(file.missing)
        return not os.path.isfile(self._data / file.path)  # noqa: PTH113 - never raises

    def _with_one_format(self, files: list[TraceFile], known: Sequence[TraceFile]) -> Iterable[TraceFile]:
        """Marks a table's other formats as ignored, once one has been chosen. The choice lasts while they are there."""
        counting = {file.kind: file.format for file in known if file.status == "read"}
        chosen = {file.kind: counting.get(file.kind) for file in known if file.status == "ignored"}
        # Google's buckets hold each table twice.
        googles = {file.kind for file in files if is_url(file.path) and GOOGLES_PREFIX in file.path}
        chosen |= {kind: counting.get(kind, "parquet") for kind in googles}
        present = {(file.kind, file.format) for file in files}
        chosen |= {kind: name for kind, name in present if name and name == self._file_format}
        for file in files:
            wanted = chosen.get(file.kind)
            if not file.kind or not file.format:
                yield file
            elif (file.kind, wanted) in present and wanted not in (None, file.format):
                yield replace(file, status="ignored", error=None, note=f"{file.kind} is taken from the {wanted} files.")
            else:
                yield replace(file, status=None, note=None) if file.status == "ignored" else file


def _series(path: str) -> tuple[str, str | None, str | None]:
    """What the shards of one table in one format have in common."""
    name = shard_name(path)
    return path.rpartition("/")[0], name.table, name.format


def _listing(folder: str) -> dict[str, int]:
    try:
        return {series: int(count) for series, count in json.loads(Path(folder, LISTING).read_bytes()).items()}
    except OSError:
        return {}
    except (ValueError, TypeError, AttributeError):
        raise BadInputError(
            f"{folder}/{LISTING} is damaged. Delete it, and run `perf-assets download` again."
        ) from None


def _root(data: Path, path: Path) -> Path:
    """A link keeps its own name, which tells the table and cell. In the data folder, the path is the sensor's."""
    if ".." in path.parts:
        path = path.resolve() if path.name == ".." else path.parent.resolve() / path.name
    inside = next((parent for parent in path.parents if parent.resolve() == data), None)
    return data / path.relative_to(inside) if inside else path.parent.resolve() / path.name

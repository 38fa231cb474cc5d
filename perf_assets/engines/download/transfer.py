"""Fetches shards side by side. Each grows under a hidden name, and takes its own only when whole and checked."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

import google_crc32c

from perf_assets.engines.download.bucket import CHUNK_BYTES, Bucket, StoredFile, UnavailableError, retrying
from perf_assets.errors import RunFailedError

Advance = Callable[[int], None]
"""Is told of each change in the number of bytes on disk."""


@dataclass(frozen=True)
class Shard:
    bucket: Bucket
    file: StoredFile
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / self.file.name

    @property
    def partial_path(self) -> Path:
        return self.path.with_name(f".{self.path.name}.part")

    def received_bytes(self) -> int:
        with suppress(FileNotFoundError):
            return self.partial_path.stat().st_size
        return 0

    def remaining_bytes(self) -> int:
        return 0 if self.path.exists() else max(self.file.size - self.received_bytes(), 0)

    def is_intact(self, *, contents: bool) -> bool:
        return self.path.stat().st_size == self.file.size and (not contents or _crc32c(self.path) == self.file.crc32c)

    def fetch(self, advance: Advance) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # The fault may lie in what an earlier download left, so a second try starts from nothing.
        for _ in range(2):
            self.partial_path.touch()
            retrying(partial(self._receive, advance), self.received_bytes)
            if self.received_bytes() == self.file.size and _crc32c(self.partial_path) == self.file.crc32c:
                self.partial_path.replace(self.path)
                return
            advance(-self.received_bytes())
            self.partial_path.unlink()
        raise RunFailedError(f"{self.file.name}: it arrived twice with the wrong checksum, and was not kept.")

    def _receive(self, advance: Advance) -> None:
        if (offset := self.received_bytes()) >= self.file.size:
            return
        with self.bucket.read(self.file, offset) as (start, chunks), self.partial_path.open("ab") as out:
            out.truncate(start)
            advance(start - offset)
            for chunk in chunks:
                start += out.write(chunk)
                advance(len(chunk))
                if start > self.file.size:
                    return
            out.flush()
            os.fsync(out.fileno())
        if start < self.file.size:
            raise UnavailableError(f"{self.file.name}: the server stopped sending before the end.")


def fetch_all(shards: Sequence[Shard], parallel: int, advance: Advance) -> Iterator[tuple[Shard, str | None]]:
    """Each shard as it ends, with the reason if it failed. A dead network or a full disk ends them all."""
    stopped = threading.Event()

    def advance_unless_stopped(count: int) -> None:
        if stopped.is_set():
            raise InterruptedError
        advance(count)

    def fetch(shard: Shard) -> tuple[Shard, str | None]:
        try:
            shard.fetch(advance_unless_stopped)
        except UnavailableError:
            raise
        except RunFailedError as error:
            return shard, str(error)
        except OSError as error:
            raise UnavailableError(f"{shard.path}: {error.strerror}.") from None
        return shard, None

    # Unlike an executor's, this pool's threads are not waited for, so Ctrl-C works while a server hangs.
    with ThreadPool(parallel) as pool:
        try:
            yield from pool.imap_unordered(fetch, shards)
        finally:
            stopped.set()


def _crc32c(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(4 * CHUNK_BYTES):
            checksum = google_crc32c.extend(checksum, chunk)
    return checksum

"""Fetches shards side by side. Each grows under a hidden name, and takes its own only when whole and checked."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path

from perf_assets.engines.download.checksums import has_checksum
from perf_assets.traces.buckets import Bucket, RefusedError, StoredObject, UnavailableError

Advance = Callable[[int], None]
"""Is told of each change in the number of bytes on disk."""


@dataclass(frozen=True)
class Shard:
    bucket: Bucket
    file: StoredObject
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

    def is_held_by(self, path: Path, *, contents: bool) -> bool | None:
        """None if the size is right and the server states no checksum."""
        return path.stat().st_size == self.file.size and (not contents or has_checksum(path, self.bucket, self.file))

    def fetch(self, advance: Advance) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # The fault may lie in what an earlier download left, so a second try starts from nothing.
        for _ in range(2):
            with self.partial_path.open("ab") as out:
                for chunk in self.bucket.chunks(self.file, out.tell(), self.file.size):
                    advance(out.write(chunk))
                out.flush()
                os.fsync(out.fileno())
            if self.is_held_by(self.partial_path, contents=True) is not False:
                self.partial_path.replace(self.path)
                return
            advance(-self.received_bytes())
            self.partial_path.unlink()
        raise RefusedError(f"{self.bucket.url(self.file.name)} came twice with the wrong checksum, and was not kept.")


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
        except RefusedError as error:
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

"""Writes that a crash cannot leave half done, and locks that a crash cannot leave held."""

import fcntl
import logging
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

log = logging.getLogger(__name__)

TEMPORARY_SUFFIX = ".tmp"
ABANDONED_AFTER_S = 24 * 3600


@contextmanager
def staged(target: Path, *, alone: bool = False) -> Iterator[Path]:
    """A temporary path to write a file or folder at. It is synced and renamed to `target` if the block succeeds.

    A writer that is `alone`, by a lock, takes the place of a killed one's draft, which otherwise waits for a sweep.
    """
    with drafted(target.parent, target.name if alone else None) as draft:
        yield draft
        commit(draft, target)


@contextmanager
def drafted(folder: Path, name: str | None = None) -> Iterator[Path]:
    """A temporary path in `folder`. What is there when the block ends, since it was not committed, is removed."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f".{name or uuid.uuid4().hex}{TEMPORARY_SUFFIX}"
    remove(draft)
    try:
        yield draft
    finally:
        remove(draft)


def commit(draft: Path, target: Path) -> Path:
    if not draft.is_symlink():
        for path in (*draft.glob("*"), draft):
            _sync(path)
    draft.replace(target)
    _sync(target.parent)
    return target


def write_atomically(target: Path, content: str | bytes) -> None:
    with staged(target) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def remove_atomically(path: Path) -> None:
    """A crash leaves the whole folder or none of it."""
    with drafted(path.parent) as removed, suppress(FileNotFoundError):
        path.rename(removed)


def sweep_abandoned(folder: Path) -> None:
    """Removes what killed writers left. Age decides, since a live writer may be on another host."""
    for path in folder.glob(f".*{TEMPORARY_SUFFIX}*"):
        with suppress(FileNotFoundError):
            if time.time() - path.lstat().st_mtime > ABANDONED_AFTER_S:
                remove(path)


@contextmanager
def locked(path: Path, *, shared: bool = False, waiting: str | None = None) -> Iterator[IO[str]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as handle:
        take_lock(handle, shared=shared, waiting=waiting)
        yield handle


def take_lock(handle: IO[str], *, shared: bool = False, waiting: str | None = None) -> None:
    """Takes the lock, or changes its mode, and logs `waiting` if someone else has to finish first."""
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(handle, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        if waiting:
            log.info(waiting)
        fcntl.flock(handle, mode)

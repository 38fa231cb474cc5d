"""What runs on a cluster, and the folder in which it travels there."""

import pickle
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import perf_assets
from perf_assets.errors import BadInputError

PACKAGE = Path(perf_assets.__file__).parent
JOB_FILE = "perf-assets-job.pickle"
MOST_UPLOAD_MB = 100


@dataclass(frozen=True)
class Job:
    driver: str
    """The module whose `run(job)` measures. It may import only what Python 3.11 and `ray[serve]` bring."""
    options: Any
    uses_serve: bool = False
    worker_nodes: Sequence[Mapping[str, float]] = ()
    """The custom resources of each node that an embedded cluster has beside its head."""
    user_code: Path | None = None
    """A folder with the user's own modules. Unlike ours, they may need the network and the user's home."""
    name: str = field(default_factory=lambda: f"perf-assets-{uuid.uuid4().hex[:12]}")
    serve: Mapping[str, Any] = field(default_factory=dict)
    """The options of Serve's proxies. The engine fills them in."""

    def write(self, folder: Path) -> Path:
        """Fills `folder` with the job and our code, and returns it."""
        for source in PACKAGE.rglob("*.py"):
            _copy(source, folder / source.relative_to(PACKAGE.parent))
        (folder / JOB_FILE).write_bytes(pickle.dumps(self))
        return folder

    def copy_user_code(self, folder: Path) -> None:
        """Copies it without hidden files, virtual environments and data folders of ours."""
        if self.user_code is None:
            return
        size = 0
        for source in _user_files(self.user_code):
            if (size := size + source.stat().st_size) > MOST_UPLOAD_MB * 1e6:
                raise BadInputError(
                    f"{self.user_code} holds more than the {MOST_UPLOAD_MB} MB that are uploaded with a job. "
                    "Name a folder that has only the app."
                )
            _copy(source, folder / source.relative_to(self.user_code))

    @staticmethod
    def read() -> "Job":
        """The job that travelled with this copy of the code."""
        job: Job = pickle.loads((PACKAGE.parent / JOB_FILE).read_bytes())
        return job


def _user_files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith((".", "__pycache__")):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not any((path / mark).exists() for mark in ("pyvenv.cfg", "conda-meta", "FORMAT")):
            yield from _user_files(path)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)

"""What runs on a cluster, and the folder in which it travels there."""

import pickle
import shutil
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import perf_assets

PACKAGE = Path(perf_assets.__file__).parent
JOB_FILE = "perf-assets-job.pickle"


@dataclass(frozen=True)
class Job:
    driver: str
    """The module whose `run(job)` measures. It may import only what Python 3.11 and `ray[serve]` bring."""
    options: Any
    uses_serve: bool = False
    worker_nodes: Sequence[Mapping[str, float]] = ()
    """The custom resources of each node that an embedded cluster has beside its head."""
    name: str = field(default_factory=lambda: f"perf-assets-{uuid.uuid4().hex[:12]}")
    serve: Mapping[str, Any] = field(default_factory=dict)
    """The options of Serve's proxies. The engine fills them in."""

    def write(self, folder: Path) -> Path:
        """Fills `folder` with the job and our code, and returns it."""
        for source in PACKAGE.rglob("*.py"):
            target = folder / source.relative_to(PACKAGE.parent)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
        (folder / JOB_FILE).write_bytes(pickle.dumps(self))
        return folder

    @staticmethod
    def read() -> "Job":
        """The job that travelled with this copy of the code."""
        job: Job = pickle.loads((PACKAGE.parent / JOB_FILE).read_bytes())
        return job

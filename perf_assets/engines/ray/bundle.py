"""The code that travels to a cluster, which therefore needs only Python 3.11 and `ray[serve]`."""

import shutil
from pathlib import Path

import perf_assets

PACKAGE = Path(perf_assets.__file__).parent
MODULES = (
    "__init__.py",
    "errors.py",
    "benchmarks/__init__.py",
    "benchmarks/http_client.py",
    "benchmarks/load.py",
    "benchmarks/machine.py",
    "benchmarks/model.py",
    "benchmarks/plan.py",
    "benchmarks/ray/*.py",
    "engines/__init__.py",
    "engines/ray/*.py",
)


def copy_code(folder: Path) -> Path:
    for source in (path for pattern in MODULES for path in PACKAGE.glob(pattern)):
        target = folder / source.relative_to(PACKAGE.parent)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    return folder

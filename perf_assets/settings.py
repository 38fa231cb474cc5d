"""Settings that come from the environment."""

import os
from pathlib import Path


def data_folder() -> Path:
    return Path(os.environ.get("PERF_ASSETS_DATA") or "data").expanduser().absolute()

"""The two kinds of cluster that a suite can run on."""

import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlsplit

from perf_assets.errors import BadInputError


@dataclass
class Embedded:
    """A cluster of our own on this machine, of the Ray that `python` has."""

    child: ClassVar = "keeper"
    variables: ClassVar[dict[str, str]] = {}

    python: str = sys.executable
    timeout_s: float = 180

    def __post_init__(self) -> None:
        if not (found := shutil.which(self.python)):
            raise BadInputError(f"{self.python} is not a program. Name a Python 3.11+ that has ray[serve].")
        self.python = str(Path(found).absolute())


@dataclass
class Existing:
    """Somebody's cluster, reached through the Jobs API of its dashboard."""

    child: ClassVar = "submit"
    # Ray's client then sends our token or none, and never the one of a cluster on this machine.
    variables: ClassVar = {"RAY_AUTH_MODE": "disabled"}

    address: str
    token: str | None = field(default=None, repr=False)
    timeout_s: float = 180

    def __post_init__(self) -> None:
        try:
            url = urlsplit(self.address)
            usable = url.scheme in ("http", "https") and url.hostname and url.port != 0 and "@" not in url.netloc
        except ValueError:
            usable = False
        if not usable:
            raise BadInputError(
                "The Ray address must be the dashboard's URL, such as http://127.0.0.1:8265, with no password in it."
            )
        if self.token and not (self.token.isascii() and self.token.isprintable()):
            raise BadInputError("The Ray token holds a line break or a character beyond ASCII. Copy it again.")

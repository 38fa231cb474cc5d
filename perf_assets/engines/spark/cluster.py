"""Which Spark to use, and the settings that follow from that."""

import os
import re
import shutil
import socket
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from perf_assets.engines.hosts import is_loopback
from perf_assets.errors import BadInputError, NotConfiguredError, RunFailedError
from perf_assets.settings import cores

LOOPBACK = "127.0.0.1"
CONNECT_TIMEOUT_S = 10
_LOCAL = re.compile(r"local(?:\[(?P<threads>\*|[1-9]\d*)(?:, ?\d+)?\])?")
_ADDRESS = re.compile(r"\[?(?P<host>[\w.:-]+?)\]?:(?P<port>\d{1,5})")


@dataclass(frozen=True)
class Cluster:
    master: str
    settings: Mapping[str, str] = field(default_factory=dict)
    timeout_s: float = 300
    """How long Spark may leave all our tasks waiting."""

    def __post_init__(self) -> None:
        if not (self.local_threads or self._masters or self.master == "yarn" or self.master.startswith("k8s://")):
            raise BadInputError(
                f"{self.master!r} is not a Spark master. Give local[N], spark://HOST:PORT, yarn or k8s://URL."
            )
        if strays := [name for name in self.settings if not name.startswith("spark.")]:
            raise BadInputError(f"{strays[0]!r} is not a Spark setting. Their names begin with `spark.`.")
        if self.settings.get("spark.master", self.master) != self.master:
            raise BadInputError(f"spark.master differs from the master, {self.master}. Give one of them.")

    @property
    def local_threads(self) -> int | None:
        """How many tasks run at once inside the driver; None on a cluster."""
        if not (found := _LOCAL.fullmatch(self.master)):
            return None
        return cores() if found["threads"] == "*" else int(found["threads"] or 1)

    @property
    def _masters(self) -> list[tuple[str, int]]:
        """The addresses of a standalone master and its standbys."""
        scheme, _, addresses = self.master.partition("://")
        found = [_ADDRESS.fullmatch(address) for address in addresses.split(",")]
        masters = [(match["host"], int(match["port"])) for match in found if match and int(match["port"]) < 1 << 16]
        return masters if scheme == "spark" and len(masters) == len(found) else []

    @property
    def is_on_this_machine(self) -> bool:
        return bool(self.local_threads or (self._masters and all(is_loopback(host) for host, _ in self._masters)))

    def spark_config(self) -> dict[str, str]:
        config = {
            "spark.master": self.master,
            "spark.app.name": "perf-assets",
            # Spark's own UI has no login, and lets anyone who reaches it kill a job.
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
        }
        if self.is_on_this_machine:
            config |= {"spark.driver.host": LOOPBACK, "spark.driver.bindAddress": LOOPBACK}
        if self.local_threads:
            # Spark makes up the secret, which keeps this machine's other users out.
            config["spark.authenticate"] = "true"
            # The JVM only hands out tasks, so it gains more from starting early than from optimising.
            config["spark.driver.defaultJavaOptions"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
        return config | dict(self.settings)

    @property
    def python(self) -> str:
        """What the executors run. Spark's own default, `python3`, would miss the virtual environment we are in."""
        chosen = self.settings.get("spark.pyspark.python") or os.environ.get("PYSPARK_PYTHON")
        return chosen or (sys.executable if self.is_on_this_machine else "python3")

    def check_reachable(self) -> None:
        """Spark itself takes a minute to give up on a master."""
        cause = None
        for address in self._masters:
            try:
                socket.create_connection(address, CONNECT_TIMEOUT_S).close()
            except OSError as error:
                cause = error.strerror or error
            else:
                return
        if cause:
            raise RunFailedError(f"The Spark master {self.master} does not answer ({cause}). Check that it is running.")


def check_java() -> None:
    """Looks where Spark's launcher does."""
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(Path(home, "bin", "java") if home else "java"):
        cause = f"JAVA_HOME is {home}, which has no bin/java" if home else "there is no `java` on PATH"
        raise NotConfiguredError(
            f"Spark needs Java 17 or later, and {cause}. Install one or set JAVA_HOME; the local engine needs no Java."
        )


def parse_settings(pairs: Iterable[str]) -> dict[str, str]:
    settings = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise BadInputError(f"The Spark setting {pair!r} has no value. Write it like spark.cores.max=64.")
        settings[name.strip()] = value.strip()
    return settings

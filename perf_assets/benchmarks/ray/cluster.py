"""The options of the Ray cluster that a suite runs on."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from perf_assets.benchmarks.options import Options, option
from perf_assets.errors import BadInputError


@dataclass(frozen=True)
class RayCluster(Options):
    """A real Ray cluster: by default one that is started for the run and removed after it."""

    # Not RAY_ADDRESS: many shells point that at production, and a benchmark should get there only on purpose.
    address: str | None = option(
        None,
        "The dashboard of an existing cluster to use. Its token is read from RAY_AUTH_TOKEN.",
        variable="PERF_ASSETS_RAY_ADDRESS",
        metavar="URL",
    )
    python: str | None = option(None, "For the embedded cluster: a Python that has the Ray to test.", metavar="PATH")
    timeout_s: float = option(
        180.0, "Seconds in which the cluster or job must start.", most=86_400, flag="--start-timeout-s"
    )
    allow_open_ports: bool = option(False, "Run an embedded cluster even if some port cannot be kept on loopback.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.address and not _is_http_url(self.address.strip()):
            raise BadInputError(
                f"{self.named('address')} must be the dashboard's URL, such as http://127.0.0.1:8265, "
                "with no password in it."
            )
        if self.address and self.python:
            raise BadInputError(
                f"An existing cluster has its own Python. Give {self.named('address')} or {self.named('python')}, "
                "not both."
            )


def _is_http_url(address: str) -> bool:
    try:
        url = urlsplit(address)
        return bool(url.scheme in ("http", "https") and url.hostname and url.port != 0 and "@" not in url.netloc)
    except ValueError:
        return False

"""Fetches the Prometheus pages that a user names."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from perf_assets.engines.http import FIRST_CONTACT_S, Advice, Http
from perf_assets.engines.tekton import access
from perf_assets.engines.tekton.options import TektonOptions
from perf_assets.errors import BadInputError

OPTION = "--prometheus (prometheus in the Launchpad)"
NO_LOGIN = "No credentials are sent to an address. Give a path such as /metrics, which uses the kubeconfig's."
ADVICE = Advice(f"Check {OPTION}, and any port-forward.", NO_LOGIN, NO_LOGIN, NO_LOGIN)
ADVICE_ON_CLUSTER = replace(access.ADVICE, forbidden=f"Ask for the right to get that path, or take it out of {OPTION}.")


def checked_address(address: str) -> str:
    """A path as it is; else a whole URL. A message never repeats a refused address, which may hold a secret."""
    address = address.strip()
    try:
        parts = urlsplit(address if "://" in address or address.startswith("/") else f"http://{address}")
        is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        is_valid = (is_url or not parts.netloc) and address.isascii() and address.isprintable() and " " not in address
    except ValueError:
        is_valid = False
    if not (is_valid and address) or "@" in parts.netloc or parts.query:
        raise BadInputError(
            f"{OPTION} takes NAME=ADDRESS, and was given neither a URL such as http://localhost:9090/metrics, "
            "without a user or a query, nor a path on the Kubernetes API server such as /metrics."
        )
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/') or '/metrics'}" if is_url else parts.path


def page_readers(addresses: Mapping[str, str], cluster: TektonOptions) -> dict[str, Callable[[], bytes]]:
    """By server, what fetches its page. A path is asked of the Kubernetes API server, with its credentials."""
    readers: dict[str, Callable[[], bytes]] = {}
    for server, address in addresses.items():
        parts = urlsplit(checked_address(address))
        if parts.netloc:
            origin = f"{parts.scheme}://{parts.netloc}"
            http = Http(f"The Prometheus page of {server}", origin, dict, ADVICE, FIRST_CONTACT_S)
        else:
            http = access.open_cluster(cluster.kubeconfig, cluster.context, FIRST_CONTACT_S, ADVICE_ON_CLUSTER).http
        readers[server] = partial(http.page, parts.path)
    return readers

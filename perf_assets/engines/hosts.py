"""What a host's name tells without a look-up."""

import ipaddress
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def series_address(url: str) -> str:
    """The address that names a server's series. On this machine it has no port, since a port-forward's changes."""
    parts = urlsplit(url)
    return f"localhost{parts.path}" if is_loopback(parts.hostname or "") else url

"""Where a KFP server is, and how to be let in."""

import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from perf_assets.engines.hosts import is_loopback
from perf_assets.engines.http import Advice, Http
from perf_assets.errors import BadInputError

NAMESPACE = "--namespace (the kfp resource's namespace in the Launchpad) or KFP_NAMESPACE"
ADVICE = Advice(
    unreachable="Check --endpoint (the kfp resource's endpoint in the Launchpad) or KFP_ENDPOINT, and that it is up.",
    untrusted="Give your CA's certificate in --ca-file (the kfp resource's ca_file in the Launchpad) or KFP_CA_FILE.",
    unauthenticated="Set a current KFP_TOKEN, KFP_TOKEN_FILE or KFP_COOKIES.",
    forbidden=f"Check {NAMESPACE}, and that your account may create runs there.",
)


def checked_endpoint(endpoint: str) -> str:
    """With its scheme. A message never repeats a refused address, which may hold a secret."""
    endpoint = endpoint.strip()
    try:
        parts = urlsplit(endpoint if "://" in endpoint else f"http://{endpoint}")
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in endpoint
    except ValueError:
        is_valid = False
    if not is_valid:
        raise BadInputError("The KFP endpoint is not an address such as https://kubeflow.example.com/pipeline.")
    if "@" in parts.netloc or parts.query:
        raise BadInputError(
            "The KFP endpoint cannot hold a user or a query. Credentials go in KFP_TOKEN or KFP_COOKIES."
        )
    # What follows # is a page of KFP's UI, from which people copy the address.
    return f"{parts.scheme}://{parts.netloc}{parts.path}".rstrip("/")


@dataclass(frozen=True)
class Access:
    endpoint: str = field(repr=False)
    token: str | None = field(default=None, repr=False)
    token_file: str | None = None
    cookies: str | None = field(default=None, repr=False)
    ca_file: str | None = None
    allow_plain_http: bool = False

    def open(self, timeout_s: float) -> Http:
        url = checked_endpoint(self.endpoint)
        is_exposed = url.startswith("http:") and not is_loopback(urlsplit(url).hostname or "")
        if self._headers() and is_exposed and not self.allow_plain_http:
            raise BadInputError(
                f"Your token or cookies would travel unencrypted to {url}. Use https or kubectl port-forward; "
                "or, on a network that you trust, set KFP_ALLOW_PLAIN_HTTP=1."
            )
        try:
            tls = ssl.create_default_context(cafile=self.ca_file) if url.startswith("https:") else None
        except OSError as error:
            raise BadInputError(f"{self.ca_file} is not a CA certificate in PEM form: {error.strerror}.") from None
        return Http("KFP", url, self._headers, ADVICE, timeout_s, ssl_context=tls)

    def _headers(self) -> dict[str, str]:
        token = self.token
        if self.token_file and not token:
            try:
                token = Path(self.token_file).read_text("utf-8-sig", "replace")
            except OSError as error:
                raise BadInputError(f"The KFP token file cannot be read: {error.strerror}.") from None
        headers = {}
        if token := (token or "").strip().removeprefix("Bearer "):
            headers["Authorization"] = f"Bearer {token}"
        if cookies := (self.cookies or "").strip():
            headers["Cookie"] = cookies
        for name, value in headers.items():
            if not re.fullmatch(r"[ -~]+", value):
                what = "cookies" if name == "Cookie" else "token"
                raise BadInputError(
                    f"There is a line break or a character beyond ASCII in the KFP {what}. Copy it again."
                )
        return headers

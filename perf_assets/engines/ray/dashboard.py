"""A client of a Ray dashboard's REST API. Ray's own has no timeouts, and gives up at an ingress's first 502."""

import hashlib
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from perf_assets.benchmarks.ray.cluster import RayCluster
from perf_assets.errors import BadInputError, RunFailedError

# About 30 s in all. Every call may be repeated: a job's id is ours, so it cannot be submitted twice.
RETRY = Retry(
    total=9,
    backoff_factor=0.25,
    backoff_max=5,
    status_forcelist=(429, 502, 503, 504),
    allowed_methods=None,
    raise_on_status=False,
    respect_retry_after_header=False,
)
CALL_S = 30


class Dashboard:
    def __init__(self, address: str, token: str | None) -> None:
        self.address = address.strip().rstrip("/")
        self._session = requests.Session()
        if token:
            self._session.headers["Authorization"] = f"Bearer {token}"

    def connect(self) -> None:
        """Checks that the address is a Ray dashboard. From then on, a lost connection is also retried."""
        self._session.mount(self.address, HTTPAdapter(max_retries=RETRY.new(connect=0, read=0, other=0)))
        answer = self._send("GET", "version")
        if answer.status_code in RETRY.status_forcelist:
            self._check(answer)
        if not answer.ok or '"ray_version"' not in answer.text:
            raise BadInputError(
                f"{self.address} is not a Ray dashboard: /api/version gave status {answer.status_code} and no version "
                f"of Ray. Give {RayCluster.named('address')} the dashboard's URL; its port is usually 8265."
            )
        self._session.mount(self.address, HTTPAdapter(max_retries=RETRY))

    def serve_details(self) -> dict[str, Any]:
        return dict(self._json("GET", "serve/applications/"))

    def actor_class(self, actor_id: str) -> str | None:
        wanted = {"filter_keys": "actor_id", "filter_predicates": "=", "filter_values": actor_id}
        actors = self._json("GET", "v0/actors", params=wanted)["data"]["result"]["result"]
        return next((actor["class_name"] for actor in actors), None)

    def upload(self, archive: bytes) -> str:
        """Returns the zip file's URI, for a job's `working_dir`."""
        name = f"_ray_pkg_{hashlib.sha256(archive).hexdigest()[:16]}.zip"
        self._check(self._send("PUT", f"packages/gcs/{name}", data=archive))
        return f"gcs://{name}"

    def submit(self, name: str, entrypoint: str, runtime_env: dict[str, Any]) -> None:
        job = {"submission_id": name, "entrypoint": entrypoint, "runtime_env": runtime_env}
        answer = self._send("POST", "jobs/", json=job)
        # An earlier attempt arrived, and only its answer was lost.
        if f"{name} already exists" not in answer.text:
            self._check(answer)

    def job(self, name: str) -> dict[str, Any] | None:
        answer = self._send("GET", f"jobs/{name}")
        return None if answer.status_code == requests.codes.not_found else dict(self._check(answer).json())

    def logs(self, name: str) -> str:
        return str(self._json("GET", f"jobs/{name}/logs")["logs"])

    def stop(self, name: str) -> None:
        self._check(self._send("POST", f"jobs/{name}/stop"))

    def _json(self, method: str, path: str, **options: Any) -> Any:
        return self._check(self._send(method, path, **options)).json()

    def _send(self, method: str, path: str, **options: Any) -> requests.Response:
        try:
            answer = self._session.request(method, f"{self.address}/api/{path}", timeout=CALL_S, **options)
        except requests.exceptions.SSLError:
            raise BadInputError(
                f"No trusted TLS connection to {self.address}. For a private CA, set REQUESTS_CA_BUNDLE."
            ) from None
        except requests.RequestException:
            raise RunFailedError(
                f"No connection to {self.address}. Check that the cluster is up and that "
                f"{RayCluster.named('address')} is its dashboard."
            ) from None
        if answer.status_code in (requests.codes.unauthorized, requests.codes.forbidden):
            raise BadInputError(
                f"{self.address} wants its token, and got none or another. Put it in RAY_AUTH_TOKEN; "
                "on the head node it is usually in ~/.ray/auth_token."
            )
        return answer

    def _check(self, answer: requests.Response) -> requests.Response:
        if not answer.ok:
            raise RunFailedError(
                f"{answer.url} gave status {answer.status_code}: {' '.join(answer.text.split())[-300:]}"
            )
        return answer

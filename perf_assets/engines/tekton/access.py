"""Where a Kubernetes API server is, and how to be let in."""

import logging
import os
import sys
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, NamedTuple

import urllib3
import yaml

from perf_assets.engines.http import Advice, Http
from perf_assets.errors import BadInputError, NotConfiguredError
from perf_assets.settings import variable

POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
LOGIN_PLUGIN = Path(__file__).with_name("login_plugin.py")
LOGIN_S = 120
"""Long enough to log in through a browser."""
ADVICE = Advice(
    unreachable="Check that the cluster is up, and --kubeconfig and --context (under tekton in the Launchpad).",
    untrusted="Check the kubeconfig's certificate-authority.",
    unauthenticated="Log in to the cluster again, or check the kubeconfig's user.",
    forbidden="Choose another --namespace (under tekton in the Launchpad), or ask for a role there that allows it.",
)


class Cluster(NamedTuple):
    http: Http
    namespace: str | None = None
    """Its default one."""
    name: str | None = None
    """In the kubeconfig."""


def open_cluster(kubeconfig: str | None, context: str | None, timeout_s: float, advice: Advice = ADVICE) -> Cluster:
    """By `kubeconfig`, KUBECONFIG or ~/.kube/config, else with this pod's account."""
    from kubernetes import client, config

    settings = client.Configuration()
    named = kubeconfig or variable("KUBECONFIG")
    files = named or str(Path.home() / ".kube" / "config")
    if any(Path(each).expanduser().is_file() for each in files.split(os.pathsep)):
        try:
            chosen = _load_kubeconfig(files, context, settings)
        except (config.ConfigException, yaml.YAMLError, ValueError, TypeError, AttributeError, KeyError) as error:
            # A parser's message quotes the file, tokens and all.
            cause = error if isinstance(error, config.ConfigException) else "it is not a well-formed kubeconfig"
            raise BadInputError(f"{files} cannot be used: {str(cause).rstrip('.')}.") from None
    elif not named and "KUBERNETES_SERVICE_HOST" in os.environ:
        try:
            config.load_incluster_config(settings)
        except config.ConfigException as error:
            raise NotConfiguredError(f"This pod has no service account to reach Tekton with: {error}") from None
        chosen = {"namespace": POD_NAMESPACE.read_text().strip()}
    else:
        raise NotConfiguredError(
            f"Tekton is not configured: there is no kubeconfig at {files}. "
            "Give --kubeconfig (under tekton in the Launchpad), or set KUBECONFIG."
        )

    def credentials() -> dict[str, str]:
        if not settings.host.startswith("https:"):
            return {}  # Like kubectl, which never sends them unencrypted.
        headers = {each["key"]: each["value"].strip() for each in settings.auth_settings().values()}
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise BadInputError(f"The token in {files} has a line break or a character beyond ASCII. Copy it again.")
        return headers

    http = Http(
        "Kubernetes",
        settings.host,
        credentials,
        advice,
        timeout_s,
        ca_certs=settings.ssl_ca_cert,
        cert_file=settings.cert_file,
        key_file=settings.key_file,
        cert_reqs="CERT_REQUIRED" if settings.verify_ssl else "CERT_NONE",
        server_hostname=settings.tls_server_name,
    )
    return Cluster(http, chosen.get("namespace"), chosen.get("cluster"))


def _load_kubeconfig(files: str, context: str | None, settings: Any) -> dict[str, str]:
    """Fills in `settings`, and returns the context's fields."""
    from kubernetes.config import ConfigException, kube_config

    merger = kube_config.KubeConfigMerger(files)
    # kubectl takes the first file's current context. The library would take the last one's, and so another cluster.
    current = (each.get("current-context") for each in merger.config_files.values())
    if not (context := context or next(filter(None, current), None)):
        raise ConfigException("it has no current context. Give --context (under tekton in the Launchpad)")
    _limit_login_plugins(merger.config.value.get("users") or [])
    loader = kube_config.KubeConfigLoader(merger.config, context, config_base_path=None)
    settings.host = ""  # Or a cluster without a server would mean localhost.
    # The library only logs a login plugin's failure, and goes on as nobody.
    complaints = BufferingHandler(capacity=100)
    complaints.addFilter(lambda record: record.name == "root" and record.levelno >= logging.ERROR)
    logging.root.addHandler(complaints)
    try:
        loader.load_and_set(settings)
    finally:
        logging.root.removeHandler(complaints)
    if complaints.buffer:
        raise ConfigException(f"its login plugin failed ({complaints.buffer[0].getMessage()}). Try it with kubectl")
    if not _is_address(settings.host):
        raise ConfigException(f"the server of the context {context} is not an address such as https://example.com:6443")
    return dict(loader.current_context["context"])


def _limit_login_plugins(users: list[Any]) -> None:
    for user in users:
        plugin = (user.value.get("user") or {}).get("exec") or {}
        if command := plugin.get("command"):
            plugin["args"] = ["-P", str(LOGIN_PLUGIN), str(LOGIN_S), command, *(plugin.get("args") or [])]
            plugin["command"] = sys.executable


def _is_address(server: str) -> bool:
    try:
        url = urllib3.util.parse_url(server)
    except ValueError:
        return False
    return server.startswith(("http://", "https://")) and bool(url.host) and not url.auth

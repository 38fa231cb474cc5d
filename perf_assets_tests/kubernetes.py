"""A real etcd and kube-apiserver on loopback. There is no node and no controller: objects are stored, nothing runs."""

import json
import secrets
import ssl
import subprocess
import urllib.request
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from perf_assets_tests.support import free_port, program, wait_for

UNPRIVILEGED_USER = "nobody"


@dataclass(frozen=True)
class Cluster:
    url: str
    folder: Path
    admin_token: str
    unprivileged_token: str

    @property
    def ca_file(self):
        return self.folder / "certs" / "apiserver.crt"

    @property
    def kubeconfig(self):
        """May do anything."""
        return self.folder / "admin.kubeconfig"

    @property
    def unprivileged_kubeconfig(self):
        """Is let in as UNPRIVILEGED_USER, who has no role."""
        return self.folder / "unprivileged.kubeconfig"

    def write_kubeconfig(self, path, token, namespace="default"):
        server = {"server": self.url, "certificate-authority": str(self.ca_file)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}],
        }
        path.write_text(yaml.safe_dump(config))
        return path

    def kubectl(self, *arguments, stdin=None, check=True):
        """Runs kubectl as the administrator."""
        command = [program("kubectl"), "--kubeconfig", self.kubeconfig, "--cache-dir", self.folder / "cache"]
        done = subprocess.run([*command, *arguments], input=stdin, capture_output=True, text=True, timeout=180)
        assert not (check and done.returncode), done.stderr
        return done

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "--output=json").stdout)

    def install_crds(self, folder):
        """Installs each CustomResourceDefinition in the folder's YAML files, and waits until it is served."""
        documents = (each for path in sorted(folder.glob("*.y*ml")) for each in yaml.safe_load_all(path.read_text()))
        crds = [each for each in documents if each and each.get("kind") == "CustomResourceDefinition"]
        assert crds, f"{folder} holds no CustomResourceDefinition"
        for crd in crds:
            crd["spec"].pop("conversion", None)  # No webhook runs here.
        # Tekton's are too large for the annotation that a client-side apply adds.
        self.kubectl("apply", "--server-side", "--filename=-", stdin=json.dumps(as_list(crds)))
        wait_for(lambda: all(map(_is_established, self.get("crd")["items"])), "the CRDs to be established")

    def is_ready(self):
        request = urllib.request.Request(f"{self.url}/readyz", headers={"Authorization": f"Bearer {self.admin_token}"})
        try:
            with urllib.request.urlopen(request, context=ssl.create_default_context(cafile=self.ca_file), timeout=5):
                pass
        except OSError:
            return False
        # The server makes this namespace a moment after it reports ready.
        return self.kubectl("get", "namespace", "default", check=False).returncode == 0


def as_list(objects):
    return {"apiVersion": "v1", "kind": "List", "items": objects}


def _is_established(crd):
    conditions = crd.get("status", {}).get("conditions") or []
    return any(each["type"] == "Established" and each["status"] == "True" for each in conditions)


@contextmanager
def _running(name, folder, flags):
    command = [program(name), *(f"--{flag}={value}" for flag, value in flags.items())]
    with (folder / f"{name}.log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            yield process
        finally:
            process.kill()  # Its data is thrown away, and a graceful stop can take ten seconds.


@contextmanager
def kubernetes_cluster(folder):
    """Starts in about five seconds, so give it to a fixture of module or session scope."""
    port, clients, peers = free_port(), f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
    cluster = Cluster(f"https://127.0.0.1:{port}", folder, secrets.token_hex(16), secrets.token_hex(16))
    cluster.write_kubeconfig(cluster.kubeconfig, cluster.admin_token)
    cluster.write_kubeconfig(cluster.unprivileged_kubeconfig, cluster.unprivileged_token)
    tokens, key = folder / "tokens.csv", folder / "service-account.key"
    tokens.write_text(
        f"{cluster.admin_token},admin,1,system:masters\n{cluster.unprivileged_token},{UNPRIVILEGED_USER},2\n"
    )
    subprocess.run([program("openssl"), "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    etcd = {
        "data-dir": folder / "etcd",
        "listen-client-urls": clients,
        "advertise-client-urls": clients,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
    }
    apiserver = {
        "etcd-servers": clients,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": cluster.ca_file.parent,
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-account-issuer": cluster.url,
        "token-auth-file": tokens,
        "authorization-mode": "RBAC",
        "service-cluster-ip-range": "10.0.0.0/24",
        "disable-admission-plugins": "ServiceAccount",
        # The cache needs watch progress reports, which etcd 3.4 lacks: watches would miss events.
        "watch-cache": "false",
    }
    with ExitStack() as stack:
        servers = [
            stack.enter_context(_running("etcd", folder, etcd)),
            stack.enter_context(_running("kube-apiserver", folder, apiserver)),
        ]

        def is_up():
            assert all(server.poll() is None for server in servers), f"a server exited; the logs are in {folder}"
            return cluster.is_ready()

        wait_for(is_up, "kube-apiserver", timeout=180)
        yield cluster

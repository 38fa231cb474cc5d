import pytest

from perf_assets_tests.kubernetes import kubernetes_cluster
from perf_assets_tests.support import ROOT


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """With deploy/cluster applied as the manual says. The server refuses unknown fields."""
    with kubernetes_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.kubectl(
            "apply", "--validate=strict", "--warnings-as-errors", "--kustomize", ROOT / "deploy" / "cluster"
        )
        yield cluster


@pytest.fixture(scope="package")
def kubeconfig_of(cluster):
    """Signs in with a real token of one of our service accounts."""

    def write(account):
        token = cluster.kubectl("create", "token", account, "--namespace=perf-assets").stdout.strip()
        return cluster.write_kubeconfig(cluster.folder / f"{account}.kubeconfig", token, "perf-assets")

    return write

"""What the two service accounts may do, as the API server sees it."""

import json

import pytest

from perf_assets.benchmarks.pipelines.backend import Completions
from perf_assets.benchmarks.pipelines.calls import NoAccessError
from perf_assets.engines.tekton.backend import TektonBackend
from perf_assets.engines.tekton.client import connect
from perf_assets_tests.deploy.chart import VALUES

pytestmark = pytest.mark.slow

PIPELINES = "perf-assets-pipelines"
LAUNCHER_RIGHTS = {
    "jobs.batch": "create delete list",
    "jobs/status.batch": "get",
    "pods": "delete list",
    "pods/log": "get",
    "events": "list",
}
RUN_RIGHTS = {
    "pipelineruns.tekton.dev": "create delete list patch watch",
    "taskruns.tekton.dev": "list watch",
    "customruns.tekton.dev": "list",
    "runs.tekton.dev": "list",
    "pods": "list watch",
}
RUN = {"apiVersion": "tekton.dev/v1", "kind": "PipelineRun", "metadata": {}, "spec": {"pipelineRef": {"name": "any"}}}


def rights(cluster, account, namespace):
    """Without the reviews of one's own rights, which every user may ask for."""
    review = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectRulesReview",
        "spec": {"namespace": namespace},
    }
    path = "--raw=/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
    user = f"--as=system:serviceaccount:perf-assets:{account}"
    status = json.loads(cluster.kubectl("create", path, user, "--filename=-", stdin=json.dumps(review)).stdout)[
        "status"
    ]
    assert not status["incomplete"]
    found = {}
    for rule in status["resourceRules"]:
        for name in (
            f"{resource}.{group}".rstrip(".") for resource in rule["resources"] for group in rule["apiGroups"]
        ):
            found.setdefault(name, set()).update(rule["verbs"])
    return {name: " ".join(sorted(verbs)) for name, verbs in found.items() if not name.startswith("selfsubject")}


@pytest.mark.parametrize(
    ("account", "namespace", "expected"),
    [
        ("perf-assets-launcher", "perf-assets", LAUNCHER_RIGHTS),
        ("perf-assets-launcher", PIPELINES, {}),
        ("perf-assets-launcher", "default", {}),
        ("perf-assets-run", PIPELINES, RUN_RIGHTS),
        ("perf-assets-run", "perf-assets", {}),
        ("perf-assets-run", "default", {}),
    ],
)
def test_an_account_has_these_rights_and_no_others(cluster, account, namespace, expected):
    assert rights(cluster, account, namespace) == expected


def test_the_chart_adds_no_roles_of_its_own():
    assert VALUES["rbacEnabled"] is VALUES["dagster-user-deployments"]["rbacEnabled"] is False


@pytest.fixture(scope="module")
def tekton(cluster, kubeconfig_of, tmp_path_factory):
    """Connects as a run pod does. The roles depend on the kinds' names only, so these have no schema."""
    folder = tmp_path_factory.mktemp("crds")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for kind, version in {"PipelineRun": "v1", "TaskRun": "v1", "CustomRun": "v1beta1", "Run": "v1alpha1"}.items():
        plural = f"{kind.lower()}s"
        crd = {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.tekton.dev"},
            "spec": {
                "group": "tekton.dev",
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
            },
        }
        (folder / f"{plural}.yaml").write_text(json.dumps(crd))
    cluster.install_crds(folder)
    kubeconfig = str(kubeconfig_of("perf-assets-run"))
    return lambda namespace: TektonBackend(connect(kubeconfig, namespace=namespace))


def test_the_tekton_backend_can_do_all_its_work_with_the_run_account(cluster, tekton):
    settings = cluster.get("configmap", "perf-assets-settings", "--namespace=perf-assets")["data"]
    backend, completions = tekton(settings["TEKTON_NAMESPACE"]), Completions()
    backend.start("tag", completions)
    try:
        run_id = backend.submit(RUN, "example").value
        backend.cancel(run_id)
        [run] = cluster.get("pipelineruns", f"--namespace={PIPELINES}")["items"]
        assert run["spec"]["status"] == "Cancelled"
        children = [{"kind": kind, "name": kind, "pipelineTaskName": kind} for kind in ("TaskRun", "CustomRun", "Run")]
        ended = {"type": "Succeeded", "status": "False", "reason": "Cancelled"}
        run["status"] = {"conditions": [ended], "childReferences": children}
        cluster.kubectl("replace", "--filename=-", stdin=json.dumps(run))
        assert completions.wait(run_id, 60)
        assert backend.read(run_id).status == "cancelled"
        assert completions.failure is None
    finally:
        backend.stop()
    backend.remove("tag")
    assert cluster.get("pipelineruns", f"--namespace={PIPELINES}")["items"] == []


def test_a_run_cannot_start_pipelines_beside_the_secrets_and_the_data(tekton):
    with pytest.raises(NoAccessError, match="forbidden"):
        tekton("perf-assets").start("tag", Completions())

"""The real webserver, daemon and code server, with PostgreSQL and a Kubernetes API server. The test plays the node."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import dagster as dg
import pytest
import yaml

from perf_assets.definitions import defs
from perf_assets_tests.deploy.chart import CODE_SERVER, IMAGE, NAMESPACE, VALUES, instance_settings
from perf_assets_tests.deploy.postgres import postgres_server
from perf_assets_tests.kubernetes import as_list
from perf_assets_tests.platform.ui import graphql
from perf_assets_tests.support import free_port, wait_for

pytestmark = pytest.mark.slow

PASSWORD = "only-in-the-secret"
PROGRAMS = Path(sys.executable).parent
IN_NAMESPACE = f"--namespace={NAMESPACE}"


class Platform:
    def __init__(self, cluster, folder, environment):
        self.cluster, self.folder, self.environment, self.port = cluster, folder, environment, free_port()

    def ask(self, query, **variables):
        [answer] = graphql(f"http://127.0.0.1:{self.port}", query, **variables).values()
        return answer

    def launch(self, job, **selection):
        location = {"repositoryLocationName": CODE_SERVER["name"], "repositoryName": "__repository__"}
        launched = self.ask(
            "mutation($job: JobOrPipelineSelector!) {launchRun(executionParams: {selector: $job})"
            "{__typename ... on LaunchRunSuccess {run {id}} ... on Error {message}}}",
            job=location | {"jobName": job} | selection,
        )
        assert "run" in launched, launched
        return launched["run"]["id"]

    def status(self, run_id):
        return self.ask("query($id: ID!) {runOrError(runId: $id) {... on Run {status}}}", id=run_id)["status"]

    def cancel(self, run_id):
        mutation = "terminateRun(runId: $id, terminatePolicy: MARK_AS_CANCELED_IMMEDIATELY) {__typename}"
        self.ask(f"mutation($id: String!) {{{mutation}}}", id=run_id)

    def jobs(self, run_id):
        return self.cluster.get("jobs", IN_NAMESPACE, f"--selector=dagster/run-id={run_id}")["items"]

    def job(self, run_id):
        return wait_for(lambda: self.jobs(run_id), "the daemon to create a Job", timeout=180)[0]


def pod_of(job, namespace=NAMESPACE):
    template = job["spec"]["template"]
    metadata = {"name": job["metadata"]["name"], "namespace": namespace, "labels": template["metadata"]["labels"]}
    return json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})


def container_of(job):
    [container] = job["spec"]["template"]["spec"]["containers"]
    return container


@pytest.fixture(scope="module")
def platform(cluster, kubeconfig_of, tmp_path_factory):
    folder, code_port = tmp_path_factory.mktemp("platform"), free_port()
    environment = os.environ | {
        "DAGSTER_HOME": str(folder),
        "DAGSTER_PG_PASSWORD": PASSWORD,
        "DAGSTER_CURRENT_IMAGE": IMAGE,
        "DAGSTER_DISABLE_TELEMETRY": "1",
        "PERF_ASSETS_DATA": str(folder / "volume"),
    }
    platform = Platform(cluster, folder, environment)
    location = {"host": "127.0.0.1", "port": code_port, "location_name": CODE_SERVER["name"]}
    (folder / "workspace.yaml").write_text(yaml.safe_dump({"load_from": [{"grpc_server": location}]}))

    processes = []

    def start(name, *arguments, home=folder):
        process = stack.enter_context(
            subprocess.Popen([PROGRAMS / name, *arguments], env=environment | {"DAGSTER_HOME": str(home)}, cwd=folder)
        )
        stack.callback(process.kill)
        processes.append(process)

    def is_serving(port):
        assert all(process.poll() is None for process in processes), "a server exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with ExitStack() as stack:
        # The chart gives the code server no dagster.yaml.
        grpc = ["api", "grpc", "-h", "127.0.0.1", "-p", str(code_port), *CODE_SERVER["dagsterApiGrpcArgs"]]
        start("dagster", *grpc, home=tmp_path_factory.mktemp("code"))
        user, database = VALUES["postgresql"]["postgresqlUsername"], VALUES["postgresql"]["postgresqlDatabase"]
        postgres_port = stack.enter_context(postgres_server(user, PASSWORD, database))
        settings = instance_settings(postgres_port, kubeconfig_of(VALUES["serviceAccount"]["name"]))
        (folder / "dagster.yaml").write_text(yaml.safe_dump(settings))
        wait_for(lambda: is_serving(code_port), "the code server", timeout=180)
        start("dagster-webserver", "-h", "127.0.0.1", "-p", str(platform.port), "-w", "workspace.yaml")
        wait_for(lambda: is_serving(platform.port), "the webserver", timeout=180)
        start("dagster-daemon", "run", "-w", "workspace.yaml")
        yield platform


@pytest.fixture
def launch(platform):
    """Leaves the queue empty for the next test."""
    with ExitStack() as stack:

        def launch(job, **selection):
            stack.callback(platform.cancel, run_id := platform.launch(job, **selection))
            return run_id

        yield launch


def test_a_launch_creates_a_job_with_our_image_account_volume_and_secrets_by_reference(platform, launch):
    job = platform.job(launch("write_report"))
    pod, container = job["spec"]["template"]["spec"], container_of(job)
    assert container["image"] == IMAGE
    assert container["resources"] == {"requests": {"cpu": "1", "memory": "2Gi"}}
    assert pod["serviceAccountName"] == "perf-assets-run"
    assert pod["volumes"] == [{"name": "data", "persistentVolumeClaim": {"claimName": "perf-assets-data"}}]
    assert container["volumeMounts"] == [{"name": "data", "mountPath": "/data"}]
    assert {"configMapRef": {"name": "perf-assets-settings"}} in container["envFrom"]
    assert {"secretRef": {"name": "perf-assets-secrets", "optional": True}} in container["envFrom"]
    reference = {"secretKeyRef": {"name": "perf-assets-postgresql", "key": "postgresql-password"}}
    assert {"name": "DAGSTER_PG_PASSWORD", "valueFrom": reference} in container["env"]
    assert PASSWORD not in json.dumps(job)
    # What the Job names is what deploy/cluster made.
    _, claim, settings = platform.cluster.get(
        IN_NAMESPACE, "serviceaccount/perf-assets-run", "pvc/perf-assets-data", "configmap/perf-assets-settings"
    )["items"]
    assert claim["spec"]["accessModes"] == ["ReadWriteMany"]
    assert settings["data"]["PERF_ASSETS_DATA"] == "/data"
    [policy] = platform.cluster.get("networkpolicies", IN_NAMESPACE)["items"]
    [left_open] = policy["spec"]["podSelector"]["matchExpressions"]
    assert [job["spec"]["template"]["metadata"]["labels"][left_open["key"]]] == left_open["values"]


def test_a_run_pod_meets_the_restricted_pod_security_standard(platform, launch):
    metadata = {"name": "restricted", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    namespace = as_list([{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}])
    platform.cluster.kubectl("apply", "--filename=-", stdin=json.dumps(namespace))
    pod = pod_of(platform.job(launch("write_report")), "restricted")
    assert "created" in platform.cluster.kubectl("create", "--dry-run=server", "--filename=-", stdin=pod).stdout


def test_the_materialize_button_gets_the_launchers_requests(platform, launch):
    job = platform.job(launch("__ASSET_JOB", assetSelection=[{"path": ["report"]}]))
    assert container_of(job)["resources"] == {"requests": {"cpu": "2", "memory": "4Gi"}}


def test_every_named_job_carries_requests():
    named = [job for job in defs.resolve_all_job_defs() if not job.name.startswith("__")]
    assert named
    for job in named:
        resources = json.loads(job.tags["dagster-k8s/config"])["container_config"]["resources"]
        assert resources["requests"].keys() == {"cpu", "memory"}, job.name


def test_the_jobs_command_completes_the_run_and_only_then_does_the_next_one_start(platform, launch):
    first, second = launch("write_report"), launch("write_report")
    name, *arguments = container_of(platform.job(first))["args"]
    assert platform.status(second) == "QUEUED"
    assert platform.jobs(second) == []
    subprocess.run([PROGRAMS / name, *arguments], env=platform.environment, check=True, timeout=300)
    assert platform.status(first) == "SUCCESS"
    assert (platform.folder / "volume" / "report.html").is_file()
    assert not list(platform.folder.rglob("*.db")), "Dagster's state belongs in PostgreSQL"
    assert platform.job(second)


@pytest.fixture
def instance(platform, monkeypatch):
    monkeypatch.setenv("DAGSTER_PG_PASSWORD", PASSWORD)
    with dg.DagsterInstance.from_config(str(platform.folder)) as instance:
        yield instance


def test_the_launchers_account_can_stop_a_run(platform, launch, instance):
    job = platform.job(run_id := launch("write_report"))
    platform.cluster.kubectl("create", "--filename=-", stdin=pod_of(job))
    assert instance.run_launcher.terminate(run_id) is True
    assert platform.cluster.get("pods", IN_NAMESPACE, f"--selector=dagster/run-id={run_id}")["items"] == []
    # With no garbage collector here, a deleted Job stays behind, marked.
    assert all("deletionTimestamp" in left["metadata"] for left in platform.jobs(run_id))


def test_the_launchers_account_can_tell_that_a_pod_died_and_why(platform, launch, instance):
    job = platform.job(run_id := launch("write_report"))
    run, launcher, name = instance.get_run_by_id(run_id), instance.run_launcher, job["metadata"]["name"]
    assert launcher.check_run_worker_health(run).status.name == "RUNNING"
    failed = json.dumps({"status": {"startTime": "2025-01-01T00:00:00Z", "failed": 1}})
    platform.cluster.kubectl("patch", "job", name, IN_NAMESPACE, "--subresource=status", "--patch", failed)
    assert launcher.check_run_worker_health(run).status.name == "FAILED"
    assert "failed=1" in launcher.get_run_worker_debug_info(run)


def test_the_code_servers_sensors_see_the_volume_and_queue_runs_in_postgresql(platform, instance):
    (results := platform.folder / "volume" / "results").mkdir(parents=True, exist_ok=True)
    (results / "api.csv").write_text("revision,metric,value\n1.0,latency,5\n")
    imports = dg.RunsFilter(job_name="import_results")
    [run] = wait_for(lambda: instance.get_runs(imports), "the sensor", timeout=180)
    try:
        assert container_of(platform.job(run.run_id))["image"] == IMAGE
    finally:
        platform.cancel(run.run_id)

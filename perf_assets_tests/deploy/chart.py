"""A stand-in for Dagster's Helm chart, which tests cannot fetch: the instance that our values stand for."""

import yaml
from pydantic.alias_generators import to_snake

from perf_assets_tests.support import ROOT

NAMESPACE = "perf-assets"
VALUES = yaml.safe_load((ROOT / "deploy" / "values.yaml").read_text())
[CODE_SERVER] = VALUES["dagster-user-deployments"]["deployments"]
IMAGE = "{repository}:{tag}".format(**CODE_SERVER["image"])


def _snake_keys(values):
    return {to_snake(key.replace("K8s", "Kube")).replace("kube", "k8s"): value for key, value in values.items()}


def instance_settings(postgres_port, kubeconfig):
    launcher = _snake_keys(VALUES["runLauncher"]["config"]["k8sRunLauncher"])
    launcher |= {
        "run_k8s_config": _snake_keys(launcher["run_k8s_config"]),
        "env_config_maps": [source["name"] for source in launcher["env_config_maps"]],
        "job_namespace": NAMESPACE,
        "service_account_name": VALUES["serviceAccount"]["name"],
        "postgres_password_secret": VALUES["global"]["postgresqlSecretName"],
        "dagster_home": "/opt/dagster/dagster_home",
        "instance_config_map": "dagster-instance",
        "load_incluster_config": False,
        "kubeconfig_file": str(kubeconfig),
    }
    database = {
        "username": VALUES["postgresql"]["postgresqlUsername"],
        "password": {"env": "DAGSTER_PG_PASSWORD"},
        "db_name": VALUES["postgresql"]["postgresqlDatabase"],
        "scheme": VALUES["postgresql"]["postgresqlScheme"],
        "hostname": "127.0.0.1",
        "port": postgres_port,
    }
    daemon = VALUES["dagsterDaemon"]
    return {
        "storage": {"postgres": {"postgres_db": database}},
        "run_launcher": {"module": "dagster_k8s", "class": VALUES["runLauncher"]["type"], "config": launcher},
        "run_coordinator": {
            "module": "dagster.core.run_coordinator",
            "class": "QueuedRunCoordinator",
            "config": _snake_keys(daemon["runCoordinator"]["config"]["queuedRunCoordinator"]),
        },
        "run_monitoring": _snake_keys(daemon["runMonitoring"]),
        "compute_logs": {"module": "dagster.core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"},
        "python_logs": _snake_keys(VALUES["pythonLogs"]),
        "telemetry": VALUES["telemetry"],
    }

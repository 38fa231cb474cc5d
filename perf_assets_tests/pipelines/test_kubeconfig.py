import json

import pytest
import yaml

from perf_assets.engines.tekton import access, client
from perf_assets.engines.tekton.access import open_cluster
from perf_assets.errors import BadInputError

PLUGIN = {"exec": {"command": "no-such-plugin", "apiVersion": "client.authentication.k8s.io/v1"}}


@pytest.fixture
def kubeconfig(tmp_path):
    def write(server, name="mine", user=None):
        content = {
            "current-context": name,
            "clusters": [{"name": name, "cluster": {"server": server} if server else {}}],
            "users": [{"name": name, "user": user or {"token": "my-secret-token"}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": name}}],
        }
        (tmp_path / name).write_text(yaml.safe_dump(content))
        return str(tmp_path / name)

    return write


def test_of_several_kubeconfigs_the_first_chooses_the_cluster_as_for_kubectl(kubeconfig):
    files = f"{kubeconfig('https://127.0.0.1:1', 'staging')}:{kubeconfig('https://127.0.0.1:2', 'production')}"
    http, namespace, _ = open_cluster(files, None, 1)
    assert (http.url, namespace) == ("https://127.0.0.1:1", "staging")
    assert open_cluster(files, "production", 1)[0].url == "https://127.0.0.1:2"


def test_a_token_never_travels_unencrypted(kubeconfig):
    def sent(server):
        return list(open_cluster(kubeconfig(server), None, 1)[0]._credentials().values())

    assert (sent("https://127.0.0.1:1"), sent("http://127.0.0.1:1")) == (["Bearer my-secret-token"], [])


@pytest.mark.parametrize(
    "server", [None, "127.0.0.1:1", "htps://127.0.0.1:1", "https://127.0.0.1:x", "https://me:my-secret@127.0.0.1:1"]
)
def test_a_server_that_is_no_address(kubeconfig, server):
    with pytest.raises(BadInputError, match="the server of the context mine is not an address") as refused:
        open_cluster(kubeconfig(server), None, 1)
    assert "my-secret" not in str(refused.value)


def test_a_token_pasted_with_a_line_break_is_not_quoted(kubeconfig):
    with pytest.raises(BadInputError, match="line break") as refused:
        client.connect(kubeconfig("https://127.0.0.1:1", user={"token": "my-secret\ntoken"}))
    assert "my-secret" not in str(refused.value)


def test_a_login_plugin_that_fails_is_named(kubeconfig):
    with pytest.raises(BadInputError, match=r"login plugin failed.*no-such-plugin"):
        open_cluster(kubeconfig("https://127.0.0.1:1", user=PLUGIN), None, 1)


def plugin(script):
    return {"exec": PLUGIN["exec"] | {"command": "sh", "args": ["-c", script]}}


def test_a_login_plugin_beside_the_kubeconfig_gives_the_token(kubeconfig, tmp_path):
    answer = {"apiVersion": PLUGIN["exec"]["apiVersion"], "kind": "ExecCredential", "status": {"token": "fresh"}}
    (script := tmp_path / "log in").write_text(f"#!/bin/sh\necho '{json.dumps(answer)}'")
    script.chmod(0o755)
    user = {"exec": PLUGIN["exec"] | {"command": "./log in"}}
    http, *_ = open_cluster(kubeconfig("https://127.0.0.1:1", user=user), None, 1)
    assert list(http._credentials().values()) == ["Bearer fresh"]


def test_a_login_plugin_that_hangs_is_ended_with_its_children(kubeconfig, monkeypatch):
    monkeypatch.setattr(access, "LOGIN_S", 1)
    with pytest.raises(BadInputError, match=r"login plugin failed.*sh gave no answer in 1 s"):
        open_cluster(kubeconfig("https://127.0.0.1:1", user=plugin("sleep 3600; true")), None, 1)


def test_a_missing_or_broken_kubeconfig(tmp_path):
    with pytest.raises(BadInputError, match="no kubeconfig at"):
        client.connect()
    (tmp_path / "broken").write_text("users:\n- user: {token: my-secret-token\n")
    with pytest.raises(BadInputError, match="not a well-formed kubeconfig") as refused:
        client.connect(str(tmp_path / "broken"))
    assert "my-secret-token" not in str(refused.value)

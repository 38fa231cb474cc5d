import subprocess

import pytest

from perf_assets.engines.kfp.access import Access
from perf_assets.engines.kfp.options import KfpOptions
from perf_assets.errors import BadInputError, PerfAssetsError, RunFailedError
from perf_assets_tests.pipelines.kfp_server import HANG, TRICKLE, kfp_server
from perf_assets_tests.support import free_port, program

TOKEN, COOKIE = "token-0123456789", "cookie-9876543210"


def connect(server, **settings):
    return KfpOptions.of({"endpoint": server.url, **settings}).connect()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (401, "with 401.*KFP_TOKEN"),
        (403, "with 403.*--namespace"),
        (302, "login page"),
        (404, "has no v2beta1 or v1beta1 or v1 API.*/pipeline"),
        (HANG, "did not answer GET /apis/v2beta1/healthz in 0.5 s"),
        (TRICKLE, "did not answer GET /apis/v2beta1/healthz in 0.5 s"),
    ],
)
def test_each_refusal_has_its_own_message(server, fault, message):
    server.fault = lambda request: fault
    with pytest.raises(RunFailedError, match=message):
        connect(server, timeout_s=30 if isinstance(fault, int) else 0.5)
    assert fault == 404 or len(server.requests) <= 1


def test_an_unreachable_server(cli):
    done = cli("bench", "kfp-api", "--endpoint", f"127.0.0.1:{free_port()}", status=3)
    [line] = done.stderr.splitlines()
    assert (
        "cannot be reached: Connection refused. Check --endpoint (the kfp resource's endpoint in the Launchpad)" in line
    )


def test_an_empty_revision_is_refused(cli):
    assert "Is a variable unset?" in cli("bench", "kfp-api", "--revision", "", status=2).stderr


def test_variables_are_read_as_a_windows_file_leaves_them(server, monkeypatch):
    server.state.multi_user = True
    monkeypatch.setenv("KFP_NAMESPACE", "team\r")
    monkeypatch.setenv("KFP_API", "\r")
    assert connect(server).namespace == "team"


def test_a_multi_user_server_needs_a_namespace(server):
    server.state.multi_user = True
    with pytest.raises(BadInputError, match="--namespace"):
        connect(server)


def test_a_private_ca(tmp_path):
    certificate, key = tmp_path / "ca.pem", tmp_path / "key.pem"
    subject = ["-subj", "/CN=kfp", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    subprocess.run([*make, *subject], check=True, capture_output=True)
    with kfp_server(certificate=(certificate, key)) as server:
        with pytest.raises(RunFailedError, match=r"not trusted.*--ca-file"):
            connect(server)
        assert connect(server, ca_file=str(certificate)).release == "2.17.0"


def test_a_token_file_is_read_again_when_it_rotates(server, tmp_path):
    (tmp_path / "token").write_text("first\n")
    client = connect(server, token_file=str(tmp_path / "token"))
    (tmp_path / "token").write_text("second\n")
    client.find_experiment("any")
    assert [request.headers["Authorization"] for request in server.requests[-2:]] == ["Bearer first", "Bearer second"]


@pytest.mark.parametrize(
    ("access", "message"),
    [
        (Access("http://kfp.invalid", token=TOKEN), "unencrypted"),
        (Access(f"https://me:{TOKEN}@kfp.invalid"), "cannot hold a user"),
        (Access("https://kfp.invalid", token=f"{TOKEN}\nX-Other: 1"), "line break"),
    ],
)
def test_secrets_that_would_leak_are_refused_before_any_call(access, message):
    with pytest.raises(PerfAssetsError, match=message) as refused:
        access.open(1)
    assert TOKEN not in f"{refused.value} {access}"


@pytest.mark.slow
def test_no_token_or_cookie_reaches_any_log_table_metadata_or_export(cli, server, data, store, monkeypatch):
    monkeypatch.setenv("KFP_ENDPOINT", server.url)
    monkeypatch.setenv("KFP_TOKEN", TOKEN)
    monkeypatch.setenv("KFP_COOKIES", f"userinfo=someone; connect.sid={COOKIE}")
    refusals = {2: 500, 4: 401, 6: 500}
    server.fault = lambda request: request[:2] == ("POST", "/runs") and refusals.get(server.count("POST", "/runs"))
    commands = [
        cli("bench", "pipelines", "no-op", "--backend", "kfp", "--copies", 5, status=3),
        cli("bench", "kfp-api", "--warmup", 0, "--concurrency", 1, "--history", 0),
        cli("export", "pipelines-csv"),
    ]
    assert server.requests[0].headers["Authorization"] == f"Bearer {TOKEN}"
    assert COOKIE in server.requests[0].headers["Cookie"]
    tables = [str(store.query(f"FROM {each['name']}")) for each in store.query("SHOW TABLES")]
    files = [file.read_bytes().decode("latin-1") for file in data.rglob("*") if file.is_file()]
    for texts in (tables, files, [each.stdout + each.stderr for each in commands]):
        assert any("Bearer [hidden]" in text for text in texts)
        assert not [text for text in texts if TOKEN in text or COOKIE in text]

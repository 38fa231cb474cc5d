"""Dashboards that a real cluster on free ports cannot show. The answers are those of Ray's `ServeInstanceDetails`."""

import json
import socket

import pytest

from perf_assets.engines.ray import dashboard, events, submit
from perf_assets.engines.ray.child import JOB_LEFT_RUNNING
from perf_assets.engines.ray.dashboard import Dashboard
from perf_assets.errors import BadInputError, RunFailedError
from perf_assets.suites import find_suite
from perf_assets_tests.ray.ingress import serving
from perf_assets_tests.support import free_port

SERVE = find_suite("serve")
NOT_RUNNING = {"controller_info": {}, "proxies": {}, "applications": {}, "target_capacity": None}
AFTER_A_PLAIN_RUN = NOT_RUNNING | {
    "controller_info": {"actor_name": "SERVE_CONTROLLER_ACTOR"},
    "proxies": {"node": {"actor_id": "a1"}},
    "http_options": {},
    "grpc_options": {},
}


def serve_options(details, proxy_class="ProxyActor"):
    def answer(method, path, headers, body):
        assert method == "GET"
        actors = {"data": {"result": {"result": [{"class_name": proxy_class}]}}}
        return 200, json.dumps(actors if "v0/actors" in path else details).encode()

    with serving(answer) as address:
        return submit.serve_options(Dashboard(address, None))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pydantic.PydanticDeprecatedSince20")
def test_options_that_the_dashboard_leaves_out_are_serves_defaults():
    from perf_assets.engines.ray.proxy import Proxy

    proxy = Proxy(serve_options(AFTER_A_PLAIN_RUN))
    assert proxy.url("app") == "http://127.0.0.1:8000/app"
    assert proxy.unavailable.keys() == {"grpc"}


def test_serve_is_not_started_on_somebodys_cluster():
    with pytest.raises(BadInputError, match=r"Serve is not running.*ray job submit --address http.* -- serve start"):
        serve_options(NOT_RUNNING)


@pytest.mark.parametrize(("proxy_class", "facts"), [("ProxyActor", []), ("HAProxyManager", [{"proxy": "haproxy"}])])
def test_haproxy_is_another_environment(capsys, proxy_class, facts):
    serve_options(AFTER_A_PLAIN_RUN, proxy_class)
    reported = filter(None, map(events.parse, capsys.readouterr().out.splitlines(keepends=True)))
    assert [event["facts"] for event in reported] == facts


@pytest.mark.parametrize("reply", [(200, b"<html>Grafana</html>"), (200, b'{"version": "4"}'), (404, b"")])
def test_another_server_is_named_as_no_dashboard(reply):
    with serving(lambda *_: reply) as address, pytest.raises(BadInputError, match="is not a Ray dashboard"):
        Dashboard(address, None).connect()


def test_a_job_that_cannot_be_stopped_is_reported(monkeypatch):
    monkeypatch.setattr(dashboard, "RETRY", dashboard.RETRY.new(backoff_factor=0))

    def answer(method, path, headers, body):
        return (200, b'{"ray_version": "2.61.0"}') if path == "/api/version" else (502, b"Bad Gateway")

    with serving(answer) as address:
        (client := Dashboard(address, None)).connect()
        with pytest.raises(RunFailedError, match="status 502: Bad Gateway"):
            client.job("ours")
        with pytest.raises(SystemExit, match=str(JOB_LEFT_RUNNING)):
            submit.stop(client, "ours")


@pytest.mark.parametrize("address", ["ray://127.0.0.1:10001", "127.0.0.1:8265", "http://me:secret@127.0.0.1:8265"])
def test_an_address_that_is_no_dashboard_url_is_refused(address):
    with pytest.raises(BadInputError, match="must be the dashboard's URL") as refusal:
        SERVE.parse(f"--address {address}")
    assert "secret" not in str(refusal.value)


def test_a_closed_port_fails_the_run(store):
    with pytest.raises(RunFailedError, match=r"No connection to http://127.*\(address in the Launchpad\)"):
        SERVE.run(SERVE.parse(f"--address http://127.0.0.1:{free_port()}"), store)


def test_a_dashboard_that_never_answers_fails_the_run(store):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(RunFailedError, match="not done after 2 s"):
        SERVE.run(SERVE.parse(f"--address http://127.0.0.1:{silent.getsockname()[1]} --start-timeout-s 2"), store)

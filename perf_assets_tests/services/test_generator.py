"""The real load-generating processes, against servers whose behaviour is known."""

import asyncio
import signal
import ssl
import subprocess
from collections import Counter
from contextlib import closing

import psutil
import pytest

from perf_assets.benchmarks.http import validity
from perf_assets.benchmarks.http.generator import Stage
from perf_assets.benchmarks.http.measure import measure_url
from perf_assets.benchmarks.http.mix import read_mix
from perf_assets.benchmarks.http.options import LoadOptions
from perf_assets.benchmarks.http.pool import Pool
from perf_assets.errors import RunFailedError
from perf_assets_tests.services.server import OK, after, serving, stalling, with_capacity
from perf_assets_tests.support import free_port, program, unavailable

pytestmark = pytest.mark.slow

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
CUT_SHORT = "the server closed the connection before the answer was complete"


def load(url, goes_on=lambda tally: True, **given):
    """The tally of one stage; by default of five requests over one connection."""
    options = LoadOptions(**{"rate": 10, "concurrency": 1, "warm_up_s": 0, "duration_s": 0.5} | given)
    stage = Stage(options.rate, options.connections, options.warm_up_s, options.duration_s, options.timeout_s)
    with closing(Pool(read_mix(options).target(url), options.processes)) as pool:
        return pool.run(stage, goes_on)


def errors(tally):
    return {reason: count for (_, reason), count in tally.errors.items()}


def workers():
    children = psutil.Process().children()
    return [child for child in children if child.status() != "zombie" and "http.worker" in " ".join(child.cmdline())]


def test_percentiles_agree_with_a_known_delay_and_stall():
    """One second in three is a stall, so the slowest third waits evenly from 0 to 1 s more."""
    true_ms = {50: 200, 90: 900, 99: 1170}
    # A busy machine adds real waiting, which is rightly measured. It does not do so every time, as a fault would.
    for _ in range(4):
        with serving(stalling(0.2, from_s=1.5, until_s=2.5)) as server:
            tally = load(server.url, rate=100, concurrency=None, warm_up_s=0.5, duration_s=3, processes=2)
        assert (len(server.received), tally.latency.count) == (350, 300)
        excess_ms = [tally.latency.percentile(percent) - ms for percent, ms in true_ms.items()]
        if max(excess_ms) <= 100:
            break
    assert -30 <= min(excess_ms) <= max(excess_ms) <= 200
    assert validity.overload(tally) is None


def test_a_fixed_concurrency_is_shared_among_processes_and_keeps_its_connections():
    with serving(after(0.2)) as server:
        tally = load(server.url, rate=None, concurrency=5, duration_s=1, processes=2)
    assert len({request.connection for request in server.received}) == 5
    assert 15 <= tally.work_done <= 25.2


def test_a_rate_that_the_connections_cannot_carry_is_reported_as_unsent():
    with serving(with_capacity(10)) as server:
        tally = load(server.url, rate=100, concurrency=2)
    assert tally.unsent == 50 - len(server.received) > 25
    assert tally.latency.most > 1000  # From when it was due, though the server held none for that long.
    assert f"{tally.unsent} requests were never sent. All 2 connections" in validity.overload(tally)


def test_a_generator_that_is_held_up_says_so():
    def freeze_once(tally):
        if tally.latency.count and not frozen:
            frozen.extend(workers())
            frozen[0].send_signal(signal.SIGSTOP)
            subprocess.run(["sleep", "0.6"])
            frozen[0].send_signal(signal.SIGCONT)
        return True

    frozen = []
    with serving(after(0)) as server:
        tally = load(server.url, freeze_once, rate=50, concurrency=None, duration_s=2)
    assert tally.latency.count == 100
    assert validity.client_limit(tally).startswith("The load generator was the limit")


def test_a_generator_that_runs_out_of_files_does_not_blame_the_service():
    def limit_files(tally):
        for worker in workers():
            worker.rlimit(psutil.RLIMIT_NOFILE, (20, 20))
        return True

    if not hasattr(psutil, "RLIMIT_NOFILE"):
        unavailable("this system cannot limit another process")
    with serving(after(1)) as server:
        tally = load(server.url, limit_files, rate=40, concurrency=None, duration_s=1)
    assert "ran out of open files" in validity.client_limit(tally)


def test_a_generator_that_is_killed_fails_the_run():
    def kill(tally):
        for worker in workers():
            worker.kill()
        return True

    with serving(after(0)) as server, pytest.raises(RunFailedError, match="ended before its time"):
        load(server.url, kill, duration_s=30)


def test_a_stream_is_timed_to_the_first_byte_of_its_body_and_to_its_end():
    async def answer(request, writer):
        writer.write(CHUNKED)
        await after(0.2, b"2\r\nhi\r\n")(request, writer)
        await after(0.6, b"2\r\nhi\r\n0\r\n\r\n")(request, writer)

    with serving(answer) as server:
        tally = load(server.url, concurrency=None)
    assert 198 <= tally.first_byte.percentile(50) < 600
    assert tally.latency.least >= 797


@pytest.mark.parametrize(
    ("answer", "options", "error"),
    [
        (after(0, b"HTTP/1.0 200 OK\r\n\r\nuntil the end", close=True), {}, None),
        (after(0, b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK), {}, None),
        (after(0, OK.replace(b"OK", b"OK\r\nConnection: close"), close=True), {}, None),
        (after(0, OK.removesuffix(b"ok")), {"method": "HEAD"}, None),
        (after(0, OK.replace(b"200", b"404")), {"ok_statuses": (404,)}, None),
        (after(0), {"ok_statuses": (404,)}, "status 200"),
        (after(0, OK.replace(b"OK", b"OK\r\nConnection: close")[:-1], close=True), {}, CUT_SHORT),
        (after(0, CHUNKED + b"2\r\nhi\r\n", close=True), {}, CUT_SHORT),
        (after(0, b"SSH-2.0\r\n"), {}, "the answer is not HTTP/1.1"),
        (after(60), {"timeout_s": 0.2, "concurrency": None}, "no answer within 0.2 s"),
    ],
    ids=["no length", "hints", "close", "head", "404", "not listed", "cut", "cut chunks", "not http", "silent"],
)
def test_each_kind_of_answer_is_a_success_or_has_its_reason(answer, options, error):
    with serving(answer) as server:
        tally = load(server.url, **options)
    assert (tally.latency.count, errors(tally)) == ((0, {error: 5}) if error else (5, {}))


def test_a_late_answer_is_not_taken_for_the_next_one():
    async def answer(request, writer):
        is_first = len(server.received) == 1
        await asyncio.sleep(1 if is_first else 0)
        writer.write(OK.replace(b"200", b"500") if is_first else OK)

    with serving(answer) as server:
        tally = load(server.url, timeout_s=0.5, duration_s=1.5)
    assert (tally.latency.count, errors(tally)) == (14, {"no answer within 0.5 s": 1})


def test_a_redirect_is_not_followed_and_no_proxy_is_used(monkeypatch):
    with serving(after(0)) as elsewhere:
        monkeypatch.setenv("http_proxy", elsewhere.url)
        moved = f"HTTP/1.1 302 Found\r\nLocation: {elsewhere.url}\r\nContent-Length: 0\r\n\r\n"
        with serving(after(0, moved.encode())) as server:
            tally = load(server.url)
    assert elsewhere.received == []
    assert "status 302. Redirects are not followed" in validity.too_many_errors(tally, 1)


def test_a_closed_port_ends_a_long_run_early():
    options = LoadOptions(duration_s=3600)
    result = measure_url(f"http://127.0.0.1:{free_port()}", options, read_mix(options))
    assert (result["error"], result["metrics"]) == ("Every request failed: connection refused.", [])


def test_tls_is_verified_against_a_private_ca(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -days 1"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    (both := tmp_path / "both.pem").write_text(key.read_text() + certificate.read_text())
    (body := tmp_path / "body").write_bytes(bytes(3_000_000))
    assert "PRIVATE" not in read_mix(LoadOptions(ca_file=str(both))).ca_certificates
    with serving(after(0), tls) as server:
        assert "certificate not trusted: self-signed" in validity.too_many_errors(load(server.url), 1)
        assert server.received == []
        tally = load(server.url, ca_file=str(both), body_file=str(body), rate=4)
    assert (tally.latency.count, errors(tally)) == (2, {})
    assert Counter((len(each.body), each.connection) for each in server.received) == {(3_000_000, 1): 2}

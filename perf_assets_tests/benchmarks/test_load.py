"""The load generator against servers whose behaviour is known."""

import asyncio
import time
from contextlib import asynccontextmanager, closing, suppress
from functools import partial

import pytest
import uvloop

from perf_assets.benchmarks.http_client import HttpClient
from perf_assets.benchmarks.load import Load, count_tokens
from perf_assets.benchmarks.ray.measuring import measure
from perf_assets.benchmarks.ray.serve import App, Case, CaseOptions
from perf_assets.benchmarks.summaries import summarise
from perf_assets_tests.support import free_port

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


@asynccontextmanager
async def client_of(answer, body=b""):
    """A client of a server that calls `answer(writer, number of the request)`; and that server's connections."""
    connections, numbers = [], iter(range(10**9))

    async def serve(reader, writer):
        connections.append(writer)
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            while await reader.readuntil(b"\r\n\r\n"):
                await answer(writer, next(numbers))
                await reader.readexactly(len(body))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        with closing(HttpClient(*server.sockets[0].getsockname(), "/", body)) as client:
            yield client, connections


def after(delay_s, reply=OK):
    async def answer(writer, number):
        await asyncio.sleep(delay_s)
        writer.write(reply)

    return answer


def case_of(kind, concurrency=1):
    return Case("x", "http", kind, App("noop"), concurrency)


def outcome_of(answer, kind, concurrency=1, body=b"", **sizes):
    async def run():
        async with client_of(answer, body) as (client, _):
            call = partial(client.stream, 2) if kind == "streaming" else client.get
            return await measure(case_of(kind, concurrency), CaseOptions(**sizes), call)

    return uvloop.run(run())


def metrics(outcome):
    return {metric.name: metric.value for case in outcome.measurements for metric in summarise(case)}


def errors(outcome):
    return [error for case in outcome.measurements for error in case.errors]


@pytest.mark.parametrize("kind", ["latency", "throughput", "streaming", "fixed-rate"])
def test_a_closed_port_gives_errors_and_no_metric(kind):
    client = HttpClient("127.0.0.1", free_port(), "/")
    outcome = uvloop.run(measure(case_of(kind, 20), CaseOptions(), client.get))
    assert metrics(outcome) == {}
    assert {error.partition(":")[0] for error in errors(outcome)} == {"ConnectionRefusedError"}
    assert "ConnectionRefusedError" in outcome.failure


def test_a_known_delay_is_measured():
    assert 99 <= metrics(outcome_of(after(0.1), "latency", requests=9))["x_p50_latency"] <= 130


@pytest.mark.parametrize("batches", [False, True])
def test_ten_callers_of_a_tenth_of_a_second_make_a_hundred_requests_a_second(batches):
    outcome = outcome_of(after(0.1), "throughput", 10, trials=3, trial_s=0.35, batches=batches)
    assert 70 <= metrics(outcome)["x_avg_rps"] <= 102
    assert len(outcome.measurements[0].values) == 3


def stalling_once():
    thawed_at = 0

    async def answer(writer, number):
        nonlocal thawed_at
        if number == 100:
            thawed_at = time.monotonic() + 0.5
        await asyncio.sleep(max(0, thawed_at - time.monotonic()))
        writer.write(OK)

    return answer


def test_a_stall_shows_in_the_fixed_rate_tail_though_serial_calls_hide_it():
    fixed = metrics(outcome_of(stalling_once(), "fixed-rate", rate=200, rate_s=2))
    assert 450 <= fixed["x_p99_latency"] <= 1000
    assert fixed["x_p50_latency"] < 200
    assert metrics(outcome_of(stalling_once(), "latency", requests=400))["x_p99_latency"] < 200


def test_a_stall_of_the_generator_itself_is_charged_to_the_calls_that_were_due():
    async def call():
        time.sleep(0 if load.latencies_ms else 0.5)

    load = Load(call, timeout_s=10)
    uvloop.run(load.fixed_rate(100, 0.6))
    assert len(load.latencies_ms) == 60
    assert sum(latency > 250 for latency in load.latencies_ms) >= 24


def test_error_statuses_are_counted_and_not_timed():
    async def answer(writer, number):
        writer.write(OK.replace(b"200 OK", b"503 Busy") if number % 2 else OK)

    outcome = outcome_of(answer, "latency", requests=10)
    assert errors(outcome) == ["HttpError: status 503"] * 6  # One of them while warming up.
    assert len(outcome.measurements[0].values) == 5
    assert outcome.failure is None


def test_a_server_that_hangs_midway_fails_the_case_without_costing_every_deadline():
    async def answer(writer, number):
        if number < 150:
            writer.write(OK)

    outcome = outcome_of(answer, "latency", requests=500, timeout_s=0.2)
    assert errors(outcome)[-11:] == ["No answer within 0.2 s"] * 11
    assert len(errors(outcome)) < 20
    assert metrics(outcome) == {}
    assert outcome.failure == "Call after call of x failed: No answer within 0.2 s"


def test_a_late_answer_is_not_taken_for_the_next_one():
    async def answer(writer, number):
        await after(0.8 if number == 0 else 0, OK.replace(b"200", b"500") if number == 0 else OK)(writer, number)

    outcome = outcome_of(answer, "latency", requests=5, timeout_s=0.5)
    assert errors(outcome) == ["No answer within 0.5 s"]


def test_tokens_are_counted_and_the_first_is_timed():
    async def answer(writer, number):
        writer.write(CHUNKED)
        await after(0.1, b"2\r\nhi\r\n")(writer, number)
        await after(0.4, b"3\r\nhih\r\n5\r\nihihi\r\n0\r\n\r\n")(writer, number)

    found = metrics(outcome_of(answer, "streaming", 4, stream_trials=1, tokens=1000))
    assert 28 <= found["x_avg_tps"] <= 40.5  # Four streams of five tokens in half a second.
    assert 99 <= found["x_first_token_p50_latency"] < 400
    assert found["x_p50_latency"] >= 497


@pytest.mark.parametrize("reply", [CHUNKED + b"2\r\nhi\r\n", OK, b"SSH-2.0\r\n"])
def test_a_broken_or_empty_stream_is_an_error(reply):
    async def answer(writer, number):
        writer.write(reply)
        writer.close()

    outcome = outcome_of(answer, "streaming", stream_trials=2)
    assert (metrics(outcome), len(errors(outcome))) == ({}, 3)


def test_a_handle_stream_is_counted_by_its_items():
    async def three():
        for token in "abc":
            yield token

    assert uvloop.run(count_tokens(three())).tokens == 3


def test_an_early_answer_does_not_cut_the_upload_short():
    async def answer(writer, number):
        writer.write(OK)
        await asyncio.sleep(0.2)

    async def run():
        async with client_of(answer, bytes(50_000_000)) as (client, _):
            load = Load(client.get, 60)
            await load.serial(1)
            return load.latencies_ms

    assert uvloop.run(run())[0] >= 199


@pytest.mark.parametrize(("reply", "expected"), [(OK, 1), (OK.replace(b"OK", b"OK\r\nConnection: close"), 20)])
def test_a_connection_is_kept_unless_the_server_ends_it(reply, expected):
    async def run():
        async with client_of(after(0, reply)) as (client, connections):
            load = Load(client.get, 60)
            await load.serial(20)
            return len(load.latencies_ms), len(connections)

    assert uvloop.run(run()) == (20, expected)


@pytest.mark.parametrize(("rate", "is_held"), [(10, True), (200, False)])
def test_a_fixed_rate_above_the_throughput_has_a_shortfall(rate, is_held):
    async def call():
        async with one_at_a_time:
            await asyncio.sleep(0.02)

    one_at_a_time, load = asyncio.Lock(), Load(call, timeout_s=30)
    uvloop.run(load.fixed_rate(rate, 0.25))
    assert (load.shortfall is None) == is_held

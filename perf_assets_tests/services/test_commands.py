"""`bench http` and `ab` as their users run them."""

import json
import re
import shlex
from collections import Counter

import psutil
import pytest
from dagster import AssetKey

from perf_assets.defs.instance import open_instance
from perf_assets_tests.breakage.breaking import CTRL_C, KILL, finish, running, send
from perf_assets_tests.services.server import OK, after, serving, with_capacity
from perf_assets_tests.support import ROOT, wait_for

pytestmark = pytest.mark.slow

SECRET = "correct-horse-battery"
BRIEFLY = "--duration-s 0.5 --warm-up-s 0"


def walk_through():
    """The manual's commands as words, and its file of requests."""
    text = (ROOT / "docs/services.md").read_text().split("\n## ")[1].replace("\\\n", "")
    commands = [shlex.split(line)[1:] for line in text.splitlines() if line.startswith("perf-assets ")]
    return commands, re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1]


def step(number, *urls):
    words = walk_through()[0][number - 1]
    for port, url in enumerate(urls, 8000):
        words = [word.replace(f"http://127.0.0.1:{port}", url) for word in words]
    return words


def printed(done, column="value"):
    return {row["name"]: row[column] for row in json.loads(done.stdout)}


def everything_stored(store):
    """Parquet is compressed, so tables are read as rows too."""
    tables = [
        row["name"] for row in store.query("SHOW TABLES") if row["name"].startswith(("http", "bench", "ab", "lin"))
    ]
    rows = repr([store.query(f"FROM {table}") for table in tables]).encode()
    with open_instance(store) as instance:
        runs = repr([(run, instance.all_logs(run.run_id)) for run in instance.get_runs()]).encode()
    return b"".join([rows, runs, *(path.read_bytes() for path in store.root.rglob("*") if path.is_file())])


def test_the_walk_through_measures_a_service(cli, store):
    with serving(after(0.4)) as server:
        done = cli(*step(1, server.url), "--duration-s", 1, "--warm-up-s", 0.5, "--format", "json")
    found = printed(done)
    assert 398 <= found["p50_latency"] <= 600
    assert (found["throughput_rps"], found["error_percent"]) == (50, 0)
    assert Counter((each.method, each.target) for each in server.received) == {("GET", "/search"): 75}
    assert store.query("SELECT sum(requests) AS n FROM http_latencies") == [{"n": 50}]
    assert store.query("SELECT sum(succeeded) AS n FROM http_timeline WHERE start_s < 0") == [{"n": 25}]
    assert store.query("SELECT suite, revision FROM benchmark_runs") == [{"suite": "http", "revision": "1.4"}]
    [chart] = store.layout.charts.glob("http/*/latency.svg")
    assert all(title in chart.read_text() for title in ("Latency over time", "Latency distribution"))


def test_the_walk_through_mixes_requests_and_its_secret_is_nowhere(cli, store, tmp_path, monkeypatch):
    command_lines = []

    async def answer(request, writer):
        if not command_lines:
            command_lines.extend(each.info["cmdline"] for each in psutil.process_iter(["cmdline"]))
        await after(0.4, OK.replace(b"OK", b"OK " + SECRET.encode()))(request, writer)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOKEN", SECRET)
    (tmp_path / "requests.yaml").write_text(walk_through()[1])
    with serving(answer) as server:
        done = cli(*step(2, server.url), "--duration-s", 1, "--warm-up-s", 0, "--format", "json")
    assert Counter((each.method, each.target, each.body) for each in server.received) == {
        ("GET", "/search?q=shoes", b""): 9,
        ("POST", "/orders", b'{"item": 17, "count": 2}'): 1,
    }
    assert {each.headers["Authorization"] for each in server.received} == {f"Bearer {SECRET}"}
    assert [printed(done, "sample_size")[f"{name}_p99_latency"] for name in ("search", "order")] == [9, 1]
    assert store.query("SELECT DISTINCT input FROM lineage WHERE input LIKE '%requests.yaml'")

    header = f"Authorization: Bearer {SECRET}"
    refused = [
        cli("bench", "http", server.url, "-H", header, status=2),
        cli("ab", "http", "--a", server.url, "--b", f"{server.url} -H '{header}'", status=2),
    ]
    assert all("would be stored" in each.stderr for each in refused)
    assert "http.worker" in repr(command_lines)
    assert SECRET not in repr([command_lines, [(each.stdout, each.stderr) for each in (done, *refused)]])
    stored = everything_stored(store)
    assert b"Bearer ${TOKEN}" in stored
    assert SECRET.encode() not in stored


def test_the_walk_through_finds_the_capacity(cli, store):
    with serving(with_capacity(100, delay_s=0.3)) as server:
        done = cli(*step(3, server.url), "--rate", 60, "--duration-s", 3, "--warm-up-s", 0, "--format", "json")
    assert 80 <= printed(done)["capacity_rps"] <= 102
    assert store.query("SELECT max(offered_rps) AS most FROM http_capacity") == [{"most": 120}]
    [chart] = store.layout.charts.glob("http/*/capacity.svg")
    assert "hold a p99 of 500 ms" in chart.read_text()


def test_the_walk_through_finds_that_the_upgrade_is_slower(cli, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serving(after(0.15)) as old, serving(after(0.45)) as new:
        words = [word + f" {BRIEFLY}" * word.startswith("--concurrency") for word in step(4, old.url, new.url)]
        done = cli(*words, "--format", "json", status=1)
    assert 2 <= printed(done, "ratio")["p50_latency"] <= 3.2
    assert "B is worse in" in done.stderr.splitlines()[-1]
    html = (tmp_path / "upgrade.html").read_text()
    assert all(text in html for text in ("B is worse in", new.url, "data:image/svg+xml"))
    assert store.query("FROM benchmark_runs") == []
    [kept] = store.query("SELECT comparison_id FROM ab_comparisons")
    cli("forget", "comparison", kept["comparison_id"], "--yes")
    assert store.query("FROM ab_values") == list(store.layout.charts.glob("ab/*")) == []


def test_an_overloaded_run_fails_and_keeps_its_chart(cli, store):
    with serving(with_capacity(25)) as server:
        done = cli("bench", "http", server.url, "--rate", 100, *BRIEFLY.split(), status=3)
    assert "The rate of 100 a second was not held" in done.stderr
    assert store.query("SELECT status FROM benchmark_runs") == [{"status": "failed"}]
    assert store.query("FROM benchmark_metrics") == []
    assert list(store.layout.charts.glob("http/*/latency.svg"))


def test_a_stopped_run_ends_its_load_and_keeps_what_it_saw(store):
    with serving(after(0.3)) as server:
        for stop in CTRL_C, KILL:
            server.received.clear()
            with running("bench", "http", server.url, "--duration-s", 300, "--processes", 2) as process:
                wait_for(lambda: len(server.received) > 12, "the load")
                send(process, stop)
            assert process.returncode == (130 if stop == CTRL_C else -KILL)
        finish(store, ["bench", "http", server.url, "--concurrency", 1, *BRIEFLY.split()])
    runs = store.query("SELECT run_id, status FROM benchmark_runs ORDER BY started_at")
    assert [run["status"] for run in runs] == ["cancelled", "failed", "succeeded"]
    assert store.query("FROM http_timeline WHERE run_id = ? AND succeeded > 0", [runs[0]["run_id"]])


@pytest.mark.parametrize("stop", [CTRL_C, KILL])
def test_a_stopped_comparison_keeps_its_pairs(store, stop):
    with (
        serving(after(0.3)) as server,
        running("ab", "http", "--both", f"{server.url} --concurrency 1 {BRIEFLY}") as process,
    ):
        wait_for(lambda: any(each.connection > 2 for each in server.received), "the second pair")
        send(process, stop)
    assert process.returncode == (130 if stop == CTRL_C else -KILL)
    [kept] = store.query("SELECT finished_at, pairs FROM ab_comparisons")
    assert kept["finished_at"] is None
    if stop == CTRL_C:
        with open_instance(store) as instance:
            shown = instance.get_latest_materialization_event(AssetKey("ab_comparisons")).asset_materialization
        assert "Nothing could be judged" in shown.metadata["summary"].value
    assert store.query("SELECT count(*) AS n FROM ab_values WHERE name = 'p50_latency'") == [{"n": 2 * kept["pairs"]}]

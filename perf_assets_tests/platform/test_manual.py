"""The manual is true."""

import os
import re
import shlex
import subprocess
import sys

import click
import dagster as dg
import pytest

from perf_assets.cli import main
from perf_assets.defs.store import StoreResource
from perf_assets.traces.synthetic import write_cell
from perf_assets_tests.imports.support import ray_file, read, write
from perf_assets_tests.support import COMMAND, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = (line for example in examples(page, "sh") for line in example.replace("\\\n", "").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("perf-assets ")]


def test_the_reference_of_tables_is_current():
    generated = subprocess.run([sys.executable, ROOT / "docs/generate_tables.py"], capture_output=True, text=True)
    assert generated.stdout == (ROOT / "docs/tables.md").read_text(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_have_the_options_shown(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
    for arguments in commands(page):
        command = main
        while isinstance(command, click.Group):
            command = command.commands[arguments.pop(0)]
        known = {"--help", *(name for option in command.params for name in (*option.opts, *option.secondary_opts))}
        assert {word for word in arguments if re.fullmatch(r"--?[a-z-]+", word)} <= known


def test_the_examples_on_traces_and_architecture_run(cli, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_cell(store.root / "traces" / "synthetic", machines=2)
    architecture = ROOT / "docs" / "architecture.md"
    for arguments in (*commands(ROOT / "docs" / "traces.md"), *commands(architecture)):
        cli(*arguments)
    defined = {}
    for example in examples(architecture, "python"):
        exec(example, defined)
    assert defined["figure"].coverage.measure_edges["request"] == [0.01, 0.02, 0.05]
    dg.materialize([defined["my_suite"]], resources={"store": StoreResource()})
    assert {"name": "sort_p99_latency"} in store.query("SELECT name FROM benchmark_metrics WHERE suite = 'my-suite'")


def run_in_a_shell(page, **variables):
    """Each line of the page's shell examples, once it has ended."""
    shell = f'perf-assets() {{ {shlex.join(COMMAND)} "$@"; }}\n'
    for line in "".join(examples(page, "sh")).splitlines():
        done = subprocess.run(["bash", "-c", shell + line], capture_output=True, text=True, env=os.environ | variables)
        assert "Traceback" not in done.stderr, done.stderr
        yield done


def test_the_examples_on_history_and_the_report_run(store, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for minor in range(36, 56):
        jitter = minor % 3 / 100
        results = ray_file(avg_pg_remove_time_ms=1 + jitter + (minor == 55), startup_s=1 + jitter + (minor < 45))
        write(tmp_path / f"results/2.{minor}.0/bench.json", results)
    write(tmp_path / "bench.json", ray_file(avg_pg_remove_time_ms=2.01, startup_s=1.01))
    history = ROOT / "docs" / "history.md"

    done = list(run_in_a_shell(history, COMMIT="2.56.0", GITHUB_STEP_SUMMARY="summary.md"))

    assert [each.returncode for each in done] == [0, 0, 0, 1, 0, 0, 0, 0], [each.stderr for each in done]
    assert "startup_s" in done[1].stdout
    assert all("avg_pg_remove_time_ms" in each.stdout for each in done[2:6])
    assert "2.56.0" in (tmp_path / "summary.md").read_text()
    exec(*examples(history, "python"), {})
    assert capsys.readouterr().out.startswith("startup_s 2.45.0 ")
    tables = (read(tmp_path / "table.csv", table) for table in examples(history, "csv"))
    assert [result.names for table in tables for result in table.results] == [["p99"], ["p99", "requests"]]

    written, copied = run_in_a_shell(ROOT / "docs" / "report.md")

    assert (written.stdout, copied.returncode) == (f"{store.root / 'report.html'}\n", 0)
    assert "startup_s" in (tmp_path / "week-14.html").read_text()

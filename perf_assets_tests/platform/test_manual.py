"""The manual is true."""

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
from perf_assets_tests.support import ROOT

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

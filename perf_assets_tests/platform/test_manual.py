"""The manual is true."""

import re
import shlex
import subprocess
import sys

import click
import dagster as dg
import pytest

from perf_assets.benchmarks.model import Measurement
from perf_assets.cli import main
from perf_assets.defs.benchmarks.suite import SuiteConfig, described_run, measuring
from perf_assets.defs.store import StoreResource
from perf_assets.traces.synthetic import write_cell
from perf_assets_tests.imports.support import ray_file, write
from perf_assets_tests.support import COMMAND, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = (line for example in examples(page, "sh") for line in example.replace("\\\n", "").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("perf-assets ")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_reference_of_tables_is_current():
    generated = subprocess.run([sys.executable, ROOT / "docs/generate_tables.py"], capture_output=True, text=True)
    assert generated.stdout == (ROOT / "docs/tables.md").read_text(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_have_the_options_shown(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    for arguments in commands(page):
        if arguments[:2] == ["bench", "sorting"]:
            continue  # The page defines this suite, and the test of that section runs it.
        command = main
        while isinstance(command, click.Group):
            command = command.commands[arguments.pop(0)]
        known = {"--help", *(name for option in command.params for name in (*option.opts, *option.secondary_opts))}
        assert {word for word in arguments if re.fullmatch(r"--?[a-z-]+", word)} <= known


@pytest.mark.slow
def test_the_examples_on_architecture_run(cli, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_cell(cell := store.root / "traces" / "synthetic", machines=2)
    architecture = ROOT / "docs" / "architecture.md"
    cli("trace", cell, "--request-edges", "0.01,0.02,0.05")
    [lineage] = commands(architecture)
    assert "instance_events" in cli(*lineage).stdout
    defined = {}
    for example in examples(architecture, "python"):
        exec(example, defined)
    assert defined["figure"].coverage.measure_edges["request"] == [0.01, 0.02, 0.05]


@pytest.mark.slow
def test_a_suite_written_as_the_first_manual_showed_still_records_its_run(store):
    @dg.asset(group_name="mine", kinds={"python"})
    def my_suite(context: dg.AssetExecutionContext, config: SuiteConfig, store: StoreResource) -> dg.MaterializeResult:
        with measuring(context, store, config, {"size": 1000}) as recorder:
            recorder.add(Measurement.latency("sort", [0.1, 0.2], unit="s"))
        return described_run(recorder)

    dg.materialize([my_suite], resources={"store": StoreResource()})
    assert {"name": "sort_p99_latency"} in store.query("SELECT name FROM benchmark_metrics WHERE suite = 'my-suite'")


def run_in_a_shell(page):
    """Each line of the page's first shell example, once it has ended."""
    shell = f'perf-assets() {{ {shlex.join(COMMAND)} "$@"; }}\n'
    for line in examples(page, "sh")[0].splitlines():
        done = subprocess.run(["bash", "-c", shell + line], capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        yield done


@pytest.mark.slow
def test_the_examples_on_history_and_the_report_run(store, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for minor in range(36, 56):
        jitter = minor % 3 / 100
        results = ray_file(avg_pg_remove_time_ms=1 + jitter + (minor == 55), startup_s=1 + jitter + (minor < 45))
        write(tmp_path / f"results/2.{minor}.0/bench.json", results)
    history = ROOT / "docs" / "history.md"

    done = list(run_in_a_shell(history))

    assert [each.returncode for each in done] == [0, 1, 0, 0, 0, 0], [each.stderr for each in done]
    assert all("avg_pg_remove_time_ms" in each.stdout for each in done[1:5])
    exec(*examples(history, "python"), {})
    assert capsys.readouterr().out.startswith("startup_s 2.45.0 ")

    written, copied = run_in_a_shell(ROOT / "docs" / "report.md")

    assert (written.stdout, copied.returncode) == (f"{store.root / 'report.html'}\n", 0)
    assert "startup_s" in (tmp_path / "week-14.html").read_text()

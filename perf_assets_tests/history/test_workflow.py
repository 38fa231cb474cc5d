"""The manual's GitHub Actions workflow, played on a real git repository with real pytest-benchmark output.

Its `run` steps are run as written. The stand-ins are the runner, `actions/checkout`, and `gh`, which keeps the comment.
"""

import itertools
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from unittest.mock import patch

import pytest
import yaml

from perf_assets.catalog import open_store
from perf_assets.history.review import review
from perf_assets_tests.imports.support import import_into
from perf_assets_tests.preloaded import run_preloaded
from perf_assets_tests.support import ROOT, program

pytestmark = pytest.mark.slow

MANUAL = (ROOT / "docs/history.md").read_text()
[JOB] = yaml.safe_load(re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1])["jobs"].values()
# Sleeping, because other tests keep the processor busy.
BENCHMARK = "import time\n\ndef test_wait(benchmark):\n    benchmark.pedantic(time.sleep, [{}], rounds=5)\n"
# Hands the command to `relay`, which saves loading the libraries each time.
RELAY = """{{ pwd; env; }} > "{folder}/context"; printf '%s\\n' "$@" > "{folder}/request"
read status < "{folder}/reply"; cat "{folder}/stdout"; cat "{folder}/stderr" >&2; exit $status"""
BRANCHES = {"harmless": 0.06, "slower": 0.12, "faster": 0.03}


def relay(folder):
    """Runs the real command for each request, in the step's folder and environment."""
    while arguments := (folder / "request").read_text().splitlines():
        status = 99
        try:
            cwd, *variables = (folder / "context").read_text().splitlines()
            with chdir(cwd), patch.dict(os.environ, (line.split("=", 1) for line in variables), clear=True):
                done = run_preloaded(arguments, timeout=600)
            (folder / "stdout").write_text(done.stdout)
            (folder / "stderr").write_text(done.stderr)
            status = done.returncode
        finally:
            (folder / "reply").write_text(f"{status}\n")


@dataclass
class Job:
    passed: bool
    workspace: Path

    def text(self, name):
        return (self.workspace / name).read_text()


class GitHub:
    def __init__(self, folder):
        self.folder, self.origin, self.clone = folder, folder / "origin.git", folder / "clone"
        self.numbers = itertools.count()
        (tools := folder / "bin").mkdir()
        os.mkfifo(tools / "request")
        os.mkfifo(tools / "reply")
        Thread(target=relay, args=[tools], daemon=True).start()
        scripts = {
            "perf-assets": RELAY.format(folder=tools),
            "pytest": f'exec "{sys.executable}" -m pytest --disable-plugin-autoload -p pytest_benchmark.plugin "$@"',
            "gh": 'test "$1 $2 $3 $4" = "pr comment 7 --body-file" && cp "$5" comment.md',
        }
        for name, script in scripts.items():
            (tools / name).write_text(f"#!/bin/sh\n{script}\n")
            (tools / name).chmod(0o755)
        self.environment = {
            "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder),
            "PYTHONPATH": str(ROOT),
        }
        program("git")
        self.shell("git config --global user.name test; git config --global user.email test@example.invalid", folder)
        self.shell("git init --bare -b main origin.git; git clone origin.git clone", folder)
        self.shell(re.search(r"^git push origin .*", MANUAL, re.MULTILINE)[0])

    def shell(self, script, folder=None):
        done = subprocess.run(
            ["bash", "-ec", script], cwd=folder or self.clone, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def push(self, branch, seconds):
        self.shell(f"git checkout -B {branch} $(git rev-parse --quiet --verify origin/main)")
        (self.clone / "test_wait.py").write_text(BENCHMARK.format(seconds))
        (self.clone / "README").write_text(str(next(self.numbers)))
        return self.shell(f"git add .; git commit -qm Change; git push -q origin {branch}; git rev-parse HEAD")

    def run(self, branch, **inputs):
        is_pull_request = branch != "main"
        (workspace := self.folder / f"job-{next(self.numbers)}").mkdir()
        ref = "refs/pull/7/merge" if is_pull_request else "refs/heads/main"
        conditions = {
            "inputs.accept": bool(inputs),
            "github.ref == 'refs/heads/main'": not is_pull_request,
            "always() && github.event.pull_request.head.repo.full_name == github.repository": is_pull_request,
        }
        values = {"github.token": "token", "github.event.number": "7"} | {
            f"inputs.{key}": inputs[key] for key in inputs
        }
        variables = self.environment | JOB["env"] | {"GITHUB_REF": ref, "GITHUB_STEP_SUMMARY": "step-summary.md"}
        variables |= {"GITHUB_SHA": self.shell(f"git rev-parse origin/{branch}"), "GITHUB_ACTIONS": "true"}
        variables |= {"GITHUB_HEAD_REF": branch * is_pull_request, "GITHUB_BASE_REF": "main" * is_pull_request}
        passed = True
        for step in JOB["steps"]:
            condition = step.get("if", "")
            if (condition and not conditions[condition]) or not (passed or condition.startswith("always()")):
                continue
            if step.get("uses", "").startswith("actions/checkout"):
                given = {"ref": branch, "path": "."} | step.get("with", {})
                self.shell(f"git clone --branch {given['ref']} {self.origin} {given['path']}", workspace)
                if is_pull_request and given["path"] == ".":
                    self.shell("git checkout --detach", workspace)
            elif "run" in step and step["name"] != "Install":
                own = {name: values[value.strip("${} ")] for name, value in step.get("env", {}).items()}
                shell = ["bash", "-eo", "pipefail"] if step.get("shell") == "bash" else ["bash", "-e"]
                folder = workspace / step.get("working-directory", ".")
                done = subprocess.run(
                    [*shell, "-c", step["run"]], cwd=folder, env=variables | own, capture_output=True, text=True
                )
                assert done.returncode == 0 or step["name"] == "Judge", done.stdout + done.stderr
                passed &= done.returncode == 0
        return Job(passed, workspace)


def test_pull_requests_are_judged_against_mains_history_and_leave_it_alone(tmp_path):
    run_preloaded(["--version"], timeout=600)  # Other tests share its process, so that starts outside any job.
    github = GitHub(tmp_path)
    for _ in range(3):
        tip = github.push("main", 0.06)
        job = github.run("main")
        assert (job.passed, job.text("step-summary.md")[:26]) == (False, "## Nothing could be judged")
    history = github.shell("git ls-remote origin perf-history")

    jobs = {}
    for branch in ("faster", "harmless", "slower"):
        commit = github.push(branch, BRANCHES[branch])
        jobs[branch] = job = github.run(branch)
        verdict = "1 regression" if branch == "slower" else "No regression"
        first_line = f"## {verdict} in 1 metric: {branch} at {commit[:10]} against main at {tip[:10]}\n"
        assert job.text("comment.md").startswith(first_line)
        assert job.passed == (branch != "slower")
    assert "### Improvements" in jobs["faster"].text("comment.md")
    assert github.shell("git ls-remote origin perf-history") == history

    # One data folder that keeps the pull requests too, as on a runner of one's own, gives the same in any order.
    github.shell(f"git clone --branch perf-history {github.origin} kept", tmp_path)
    for number, order in enumerate([("slower", "faster", "harmless"), ("harmless", "slower", "faster")]):
        store = open_store(shutil.copytree(tmp_path / "kept", tmp_path / f"order-{number}"))
        for branch in order:
            import_into(
                store,
                jobs[branch].workspace / "bench.json",
                suite="benchmarks",
                environment="ubuntu-latest",
                branch=branch,
            )
            assert review(store).outcome == ("regressed" if branch == "slower" else "passed")

    merged = github.push("main", BRANCHES["slower"])
    job = github.run("main", accept=merged[:10], reason="We now wait for $THE 'replica'.")
    assert job.passed
    assert "### Accepted" in job.text("step-summary.md")

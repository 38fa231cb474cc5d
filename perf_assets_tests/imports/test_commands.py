import re
import shlex
import subprocess
from pathlib import Path

import pytest

from perf_assets_tests.imports.support import rows, write

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[2] / "docs/importing.md"


def test_the_walk_through_of_the_manual(cli, store, tmp_path, monkeypatch):
    walk_through = PAGE.read_text().partition("## Formats")[0]
    write(tmp_path / "nightly.csv", re.search(r"```csv\n(.*?)```", walk_through, re.DOTALL)[1])
    monkeypatch.chdir(tmp_path)
    for line in "".join(re.findall(r"```sh\n(.*?)```", walk_through, re.DOTALL)).splitlines():
        program, *arguments = shlex.split(line)
        done = cli(*arguments) if program == "perf-assets" else subprocess.run([program, *arguments], check=True)
    assert re.findall(r"(\w{7})\W+(18\.\d)", done.stdout) == [("77be0d3", "18.2"), ("4f9a2c1", "18.4")]
    assert rows(store, "SELECT old_name, new_name FROM metric_renames") == [("p99", "p99_ms")]


def test_a_pull_requests_job_files_its_run_and_a_bad_file_gives_status_2(cli, store, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_HEAD_REF", "fix-cache")
    good = write(tmp_path / "s.csv", "commit,debug,release\nv1,9,1\n")
    done = cli("import", good, tmp_path / "gone.json", "--column", "release=metric", "--environment", "ci", status=2)
    assert "gone.json: No such file or directory" in done.stderr
    stored = "SELECT name, branch, environment_id FROM benchmark_runs JOIN benchmark_metrics USING (run_id) ORDER BY 1"
    assert rows(store, stored) == [("debug", "fix-cache", "ci"), ("release", "fix-cache", "ci")]
    assert "This would delete 1 run of s at v1. Add --yes" in cli("forget", "suite", "s", status=2).stderr
    assert len(rows(store, stored)) == 2

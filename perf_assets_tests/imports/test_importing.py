import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dagster as dg
import pytest
import yaml

from perf_assets import inbox
from perf_assets.defs.imports.sensor import dropped_results
from perf_assets.defs.store import StoreResource
from perf_assets_tests.imports.support import STORED, import_into, pytest_file, ray_file, read, rows, write


@pytest.fixture
def tree(tmp_path):
    for release, value in (("2.9.0", 1), ("2.10.0", 2)):
        write(tmp_path / "tree" / release / "stress/many.json", ray_file(a=value))
        write(tmp_path / "tree" / release / "micro.json", ray_file(a=7))
        write(tmp_path / "tree" / release / "metadata.json", {"release_version": release})
    write(tmp_path / "tree/LICENSE", "Permission is granted.")
    return tmp_path / "tree"


def test_the_folder_gives_the_revision_and_the_rest_of_the_path_the_suite(store, tree):
    imported = import_into(store, tree)
    assert imported.summary == "Imported 4 runs: 4 values in 2 series. Files without results, passed over: 3."
    assert rows(store, STORED) == [
        ("micro", "2.10.0", "a", 7),
        ("micro", "2.9.0", "a", 7),
        ("stress/many", "2.10.0", "a", 2),
        ("stress/many", "2.9.0", "a", 1),
    ]


def test_importing_again_changes_nothing_from_any_depth_or_copy(store, tree, tmp_path):
    import_into(store, tree)
    before = store.publications()
    copy = shutil.copytree(tree, tmp_path / "copy")
    for path in (tree, tmp_path / "copy/2.9.0", copy / "2.9.0/stress", tree / "2.10.0/stress/many.json"):
        assert import_into(store, path).summary.startswith("Nothing new.")
    assert store.publications() == before


def test_release_folders_may_have_any_name(tmp_path):
    write(tmp_path / "tree/candidate/serve.json", ray_file(a=1))
    [result] = read(tmp_path / "tree").results
    assert (result.run.suite, result.run.revision) == ("serve", "candidate")


def test_options_name_a_file(store, tree):
    import_into(store, tree / "2.9.0/micro.json", suite="../it's *", revision="=1+1")
    assert rows(store, STORED) == [("../it's *", "=1+1", "a", 7)]


def test_a_suite_option_does_not_merge_metrics_of_one_name(tree):
    assert {each.run.suite for each in read(tree, suite="ray").results} == {"ray/micro", "ray/stress/many"}


def test_the_rest_go_in_beside_bad_files(store, tree, tmp_path):
    write(tree / "2.9.0/broken.json", "{")
    write(tree / "results.xlsx", "PK")
    imported = import_into(store, tree, tmp_path / "gone.json")
    assert len(imported.added) == 4
    assert sorted(problem.rpartition("/")[2][:36] for problem in imported.problems) == [
        "broken.json: it is not valid JSON (E",
        "gone.json: No such file or directory",
        "results.xlsx: it is a spreadsheet. S",
    ]


def test_a_folder_that_cannot_be_read_is_named_and_holds_up_nothing(store, data, monkeypatch):
    write(data / "results/good.json", ray_file(a=1))
    (private := data / "results/private").mkdir()

    # Permissions would not stop root.
    def refusing(original):
        def call(path, *arguments, **options):
            if str(path) == str(private):
                raise PermissionError(13, "Permission denied")
            return original(path, *arguments, **options)

        return call

    monkeypatch.setattr(os, "scandir", refusing(os.scandir))
    monkeypatch.setattr(Path, "open", refusing(Path.open))
    monkeypatch.setattr(inbox, "SETTLE_S", 0)
    with dg.build_sensor_context(resources={"store": StoreResource()}) as context:
        assert isinstance(dropped_results(context), dg.RunRequest)
    imported = import_into(store, data / "results", unattended=True)
    assert (len(imported.added), imported.problems) == (1, ["results/private: Permission denied."])


@pytest.mark.slow
def test_an_empty_revision_is_refused(cli, tree):
    assert "Is a variable unset?" in cli("import", tree, "--revision", "", status=2).stderr


def test_spaces_around_a_name_in_json_are_dropped_and_no_name_is_refused(tmp_path):
    assert read(tmp_path / "a.json", ray_file(**{" a ": 1})).results[0].names == ["a"]
    assert "has no name" in read(tmp_path / "a.json", ray_file(**{" ": 1})).problems[0]


def test_lineage_names_each_file_and_its_hash(store, tree):
    import_into(store, tree)
    assert rows(
        store,
        "SELECT count(*) FROM benchmark_runs JOIN lineage USING (publication_id) "
        "WHERE table_name = 'benchmark_metrics' AND input = source AND input_version = source_hash",
    ) == [(4,)]


@pytest.mark.parametrize(
    ("commit", "options", "expected"),
    [
        ({"branch": "fix"}, {"ci_branch": "other"}, ("abc1234", "fix")),
        ({"branch": "fix"}, {"branch": "told"}, ("abc1234", "told")),
        ({"branch": "(detached head)"}, {"ci_branch": "fix"}, ("abc1234", "fix")),
        ({"branch": "main"}, {"ci_branch": "fork:main"}, ("abc1234", "fork:main")),
        ({"branch": "main", "dirty": True}, {}, ("abc1234-dirty", "main")),
        ({"dirty": True}, {"revision": "abc1234"}, ("abc1234", None)),
    ],
)
def test_an_option_outranks_the_file_and_the_file_outranks_ci(store, tmp_path, commit, options, expected):
    import_into(store, write(tmp_path / "out.json", pytest_file(**commit)), **options)
    assert rows(store, "SELECT revision, branch FROM benchmark_runs") == [expected]


def test_a_ci_job_claims_its_own_revision_but_not_a_history(store, tmp_path):
    import_into(store, write(tmp_path / "s.csv", "commit,a\nv1,1\nv2,2\n"), ci_branch="first")
    import_into(store, write(tmp_path / "s.csv", "commit,a\nv1,1\nv2,2\nv3,3\n"), ci_branch="fix")
    assert rows(store, "SELECT branch FROM benchmark_runs ORDER BY revision") == [(None,), (None,), ("fix",)]


def test_a_named_environment_outlasts_the_hardware(store, tmp_path):
    for day, python in ((1, "3.11"), (2, "3.12")):
        document = pytest_file(at=f"2024-03-0{day}") | {"machine_info": {"python_version": python}}
        import_into(store, write(tmp_path / "out.json", document), environment="ci")
    assert rows(store, "SELECT environment_id FROM benchmark_runs") == [("ci",), ("ci",)]


def test_the_runs_of_one_import_share_the_time_at_which_they_were_recorded(store, tree):
    import_into(store, tree / "2.10.0")
    import_into(store, tree)
    by_time = "SELECT list(revision) FROM imported_runs JOIN benchmark_runs USING (run_id) GROUP BY imported_at"
    assert rows(store, f"{by_time} ORDER BY imported_at") == [(["2.10.0"] * 2,), (["2.9.0"] * 2,)]


def test_pytest_benchmarks_hidden_folder_is_looked_into(tmp_path):
    write(tmp_path / "project/.benchmarks/Linux/0001.json", pytest_file())
    write(tmp_path / "project/.venv/sample.json", pytest_file(mean=9))
    write(tmp_path / "project/requirements.txt", "")
    gathered = read(tmp_path / "project")
    assert ([result.run.reported[0].value for result in gathered.results], gathered.problems) == ([2], [])


def test_overlapping_imports_at_once_count_each_run_once(store, tree):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda path: import_into(store, path), [tree, tree / "2.9.0", tree / "2.10.0", tree]))
    assert rows(store, "SELECT count(*) FROM benchmark_runs") == [(4,)]


def pipeline_run(condition, **times):
    status = {"conditions": [{"type": "Succeeded", "status": condition}], "startTime": "2024-03-01T10:00:00Z"}
    metadata = {"name": "build", "uid": "1"}
    return {"apiVersion": "tekton.dev/v1", "kind": "PipelineRun", "metadata": metadata, "status": status | times}


def test_a_tekton_run_counts_once_as_far_as_it_got(store, tmp_path):
    running = write(tmp_path / "early.json", pipeline_run("Unknown"))
    ended = write(tmp_path / "late.yaml", yaml.dump(pipeline_run("True", completionTime="2024-03-01T10:01:00Z")))
    for path in (running, ended, running):
        import_into(store, path)
    assert rows(store, "SELECT status, duration_s FROM pipeline_runs") == [("succeeded", 60)]
    assert rows(store, "SELECT status FROM benchmark_runs") == [("succeeded",)]


def test_captured_tekton_folders(store, shared):
    imported = import_into(
        store, *(shared / "data/pipelines" / name for name in ("tekton-dashboard", "retryable-pipeline"))
    )
    assert imported.problems == []
    assert rows(store, "SELECT status, duration_s, task_count, task_time_s FROM pipeline_runs ORDER BY ALL") == [
        ("failed", 172, 3, 316),
        ("succeeded", 23, 2, 23),
    ]


UNDER_A_MEMORY_CAP = """
import resource, sys
from pathlib import Path
import psutil
from perf_assets.history.importers.gather import Request, gather
cap = psutil.Process().memory_info().vms + 100 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
print(*sorted(gather(Request([Path(sys.argv[1])]), Path(sys.argv[1])).problems), sep="\\n")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_input_past_the_limits_is_refused_in_little_memory(tmp_path):
    folder = tmp_path / "in"
    aliases = "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))
    write(folder / "aliases.yaml", f"a0: &a0 {{apiVersion: tekton.dev/v1}}\n{aliases}")
    write(folder / "deep.json", "[" * 1_000_000)
    write(folder / "deep.yaml", "apiVersion: tekton.dev/v1\nitems:\n" + "- " * 1_000_000)
    with write(folder / "huge.json", "{").open("r+b") as file:
        file.truncate(2**32)
    write(folder / "line.csv", "commit,a\n" + "1," * 10_000_000)
    write(folder / "name.json", ray_file(**{"n" * 2001: 1}))
    done = subprocess.run(
        [sys.executable, "-c", UNDER_A_MEMORY_CAP, folder], capture_output=True, text=True, timeout=120
    )
    causes = ["YAML aliases", "100 levels", "100 levels", "larger than 256 MB", "more than 1 MB", "2,000 characters"]
    assert done.stderr == ""
    for problem, cause in zip(done.stdout.splitlines(), causes, strict=True):
        assert cause in problem


def test_a_folder_named_by_a_hash_without_a_letter_is_a_revision_like_its_neighbours(store, tmp_path):
    for commit in ("4f9a2c1", "7720413"):
        write(tmp_path / "results" / commit / "cli.json", {"results": [{"command": "app", "mean": 1}]})
    import_into(store, tmp_path / "results")
    assert rows(store, STORED) == [("cli", "4f9a2c1", "app", 1), ("cli", "7720413", "app", 1)]

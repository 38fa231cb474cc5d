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
from perf_assets.catalog import open_store
from perf_assets.defs.imports.sensor import dropped_results
from perf_assets.defs.store import StoreResource
from perf_assets_tests.history.builders import history_of, import_into, ray_file, read, rows, write

STORED = "SELECT suite, revision, name, value FROM benchmark_metrics ORDER BY ALL"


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
    assert {each.suite: each.values.tolist() for each in history_of(store).series} == {
        "micro": [7, 7],
        "stress/many": [1, 2],
    }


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
    imported = import_into(store, data / "results", settled_only=True)
    assert (len(imported.added), imported.problems) == (1, ["results/private: Permission denied."])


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


def test_a_table_that_grows_adds_only_its_new_rows(store, tmp_path):
    import_into(store, write(tmp_path / "s.csv", "commit,a\nv1,1\nv2,2\n"))
    imported = import_into(store, write(tmp_path / "s.csv", "Commit;a\nv1;1\nv2;2,0\nv3;3\n"))
    assert (len(imported.added), imported.unchanged) == (1, 2)


def test_a_first_revision_that_grows_counts_once(store, tmp_path):
    for lines in ("v1,a,1\n", "v1,a,1\nv1,b,2\n"):
        import_into(store, write(tmp_path / "s.csv", f"commit,metric,value\n{lines}"))
    assert rows(store, STORED) == [("s", "v1", "a", 1), ("s", "v1", "b", 2)]


def test_a_corrected_row_replaces_the_old_one_in_its_place(store, tmp_path):
    other = write(tmp_path / "other.json", ray_file(b=5))
    for value in (20, 2, 20):
        import_into(store, other, write(tmp_path / "s.csv", f"commit,a\nfffffff,1\nccccccc,{value}\neeeeeee,3\n"))
        assert [series.values.tolist() for series in history_of(store).series] == [[5], [1, value, 3]]


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("s.json", ray_file(a=1), ray_file(a=2)),
        ("s.csv", "commit,a\nv1,1\n", "commit,a\nv1,2\n"),
        ("s.csv", "commit,a\nv1,1\nv2,1\n", "commit,b\nv1,2\nv2,2\n"),
    ],
)
def test_a_file_that_a_new_run_overwrote_loses_nothing(store, tmp_path, name, first, second):
    import_into(store, write(tmp_path / name, first))
    import_into(store, write(tmp_path / name, second))
    assert {value for *_, value in rows(store, STORED)} == {1, 2}


def test_a_correction_is_recognised_after_the_data_folder_moved(store, data, tmp_path):
    import_into(store, write(data / "results/s.csv", "commit,a\nv1,1\nv2,20\n"))
    moved = open_store(data.rename(tmp_path / "moved"))
    import_into(moved, write(moved.root / "results/s.csv", "commit,a\nv1,1\nv2,2\n"))
    assert rows(moved, STORED) == [("s", "v1", "a", 1), ("s", "v2", "a", 2)]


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

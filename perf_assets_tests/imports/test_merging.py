"""What a second import does to the first."""

import pytest

from perf_assets.catalog import open_store
from perf_assets_tests.imports.support import STORED, import_into, pytest_file, ray_file, rows, write

pytestmark = pytest.mark.slow

VALUES = "SELECT name, list(value ORDER BY arrival) FROM benchmark_metrics JOIN imported_runs USING (run_id) GROUP BY 1"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "s.csv"


def series(store):
    return dict(rows(store, VALUES))


def run_count(store):
    return rows(store, "SELECT count(*) FROM benchmark_runs")[0][0]


def test_a_table_that_grows_adds_only_its_new_rows(store, file):
    import_into(store, write(file, "commit,a\nv1,1\nv2,2\n"))
    imported = import_into(store, write(file, "Commit;a\nv1;1\nv2;2,0\nv3;3\n"))
    assert imported.summary == "Imported 1 run: 1 value in 1 series. Runs already stored: 2."


@pytest.mark.parametrize("how", ["same file", "another file", "one import"])
@pytest.mark.parametrize("order", [1, -1])
def test_exports_with_and_without_a_column_lose_nothing_and_count_once(store, tmp_path, how, order):
    exports = ["commit,a\nv1,1\nv2,2\n", "commit,a,b\nv1,1,5\nv2,2,6\n", "commit,b,c\nv1,5,8\nv2,6,9\n"][::order]
    if how == "one import":
        import_into(store, *(write(tmp_path / f"{n}/s.csv", text) for n, text in enumerate(exports)))
    for n, text in enumerate(exports if how != "one import" else ()):
        import_into(store, write(tmp_path / f"{n if how == 'another file' else 0}/s.csv", text))
    assert series(store) == {"a": [1, 2], "b": [5, 6], "c": [8, 9]}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("poorer", ["commit,metric,value\nv1,a,1\n", "date,metric,value\n2024-03-01,a,1\n"])
def test_added_labels_are_filled_in_and_dropped_ones_are_kept(store, file, poorer, order):
    for text in (poorer, "date,commit,branch,metric,value,unit,better\n2024-03-01,v1,fix,a,1,ms,lower\n")[::order]:
        import_into(store, write(file, text))
    columns = "runs.revision, metrics.revision AS again, branch, day(started_at), unit, better"
    found = rows(store, f"SELECT {columns} FROM benchmark_runs runs JOIN benchmark_metrics metrics USING (run_id)")
    assert found == [("v1", "v1", "fix", 1, "ms", "lower")]


@pytest.mark.parametrize("order", [1, -1])
def test_a_night_that_comes_in_parts_is_one_run(store, file, order):
    lines = ["2024-03-01 23:59:58,a,1\n", "2024-03-01 23:59:59,b,2\n", "2024-03-02 00:00:03,c,3\n"]
    for part in (lines[:1], lines, lines[2:])[::order]:
        import_into(store, write(file, "time,metric,value\n" + "".join(part)))
    assert (series(store), run_count(store)) == ({"a": [1], "b": [2], "c": [3]}, 1)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("shown", ["3/13/2024 10:07", "2024-03-13"])
def test_a_time_that_a_spreadsheet_cut_short_is_the_same_run(store, file, shown, order):
    for time in ("2024-03-13 10:07:31", shown)[::order]:
        import_into(store, write(file, f"time,commit,a\n{time},v1,1\n"))
    import_into(store, write(file, "time,commit,a\n2024-03-14 10:07:31,v1,1\n"))
    assert series(store) == {"a": [1, 1]}


@pytest.mark.parametrize("order", [1, -1])
def test_a_table_that_gains_or_loses_its_machines_counts_once(store, file, order):
    for text in ("commit,a,b\nv1,1,5\nv2,2,6\n", "commit,host,a\nv1,x86,1\nv1,arm,3\nv2,x86,2\n")[::order]:
        assert import_into(store, write(file, text)).problems == []
    found = "SELECT environment_id, name, value FROM benchmark_runs JOIN benchmark_metrics USING (run_id) ORDER BY ALL"
    assert rows(store, found) == [("arm", "a", 3), ("x86", "a", 1), ("x86", "a", 2), ("x86", "b", 5), ("x86", "b", 6)]


def test_a_run_at_midnight_is_not_corrected_by_the_later_runs_of_its_day(store, file):
    import_into(store, write(file, "time,a\n2024-03-13 00:00,1\n"))
    import_into(store, write(file, "time,a\n2024-03-13 01:00,2\n2024-03-13 02:00,3\n"), replace=True)
    assert series(store) == {"a": [1, 2, 3]}


def test_equal_rows_count_as_often_as_one_file_has_them(store, file):
    for text in ("commit,a\nv1,1\nv1,1\n", "commit,run,a,b\nv1,1,1,5\nv1,2,1,5\nv1,3,1,5\n"):
        import_into(store, write(file, text))
    assert series(store) == {"a": [1, 1, 1], "b": [5, 5, 5]}


def test_an_edited_row_is_refused_until_it_is_said_to_be_a_correction(store, file):
    import_into(store, write(file, "commit,a,b\nv1,1,7\nv2,20,8\nv3,3,9\n"))
    for wrong, right in ((20, 2), (2, 20), (20, 2)):
        write(file, f"commit,a\nv1,1\nv2,{right}\nv3,3\n")
        [problem] = import_into(store, file).problems
        assert (
            f"it gives {right} for 'a' at v2, where {wrong} is stored. If that is a correction, pass --replace"
            in problem
        )
        assert series(store)["a"] == [1, wrong, 3]
        assert import_into(store, file, replace=True).outcomes["replaced"] == 1
        assert series(store) == {"a": [1, right, 3], "b": [7, 8, 9]}


def test_an_edit_is_recognised_in_an_export_of_another_name(store, tmp_path):
    import_into(store, write(tmp_path / "march.csv", "commit,a\nv1,1\nv2,20\n"), suite="s")
    later = write(tmp_path / "april.csv", "commit,a\nv1,1\nv2,2\n")
    assert "--replace" in import_into(store, later, suite="s").problems[0]


def test_two_files_that_grow_side_by_side_are_repeated_runs(store, tmp_path):
    for revisions in (2, 3):
        for name, value in (("one.csv", 1), ("two.csv", 2)):
            text = "commit,a\n" + "".join(f"v{number},{value}\n" for number in range(revisions))
            assert import_into(store, write(tmp_path / name, text), suite="s").problems == []
    assert series(store) == {"a": [1, 1, 2, 2, 1, 2]}


def test_a_sweep_that_was_run_again_adds_runs_when_told(store, file):
    import_into(store, write(file, "commit,a\nv1,1\nv2,2\n"))
    import_into(store, write(file, "commit,a\nv1,1.5\nv2,2.5\n"), repeats=True)
    assert series(store) == {"a": [1, 2, 1.5, 2.5]}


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


def test_a_replaced_run_keeps_the_samples_of_what_the_file_lacks(store, tmp_path):
    def hyperfine(**times):
        return write(
            tmp_path / "h.json", {"results": [{"command": name, "times": each} for name, each in times.items()]}
        )

    import_into(store, hyperfine(a=[1, 3], b=[5]))
    import_into(store, hyperfine(a=[4]), replace=True)
    samples = "SELECT name, value FROM benchmark_samples SEMI JOIN benchmark_runs USING (run_id) ORDER BY ALL"
    assert (series(store), rows(store, samples)) == ({"a": [4], "b": [5]}, [("a", 4), ("b", 5)])


def test_an_edit_is_recognised_after_the_data_folder_moved(store, data, tmp_path):
    import_into(store, write(data / "results/s.csv", "commit,a\nv1,10\nv2,20\n"))
    moved = open_store(data.rename(tmp_path / "moved"))
    assert "--replace" in import_into(moved, write(moved.root / "results/s.csv", "commit,a\nv1,1\nv2,2\n")).problems[0]


def test_a_stamped_run_stays_on_its_branch_until_it_is_moved(store, tmp_path):
    file = write(tmp_path / "out.json", pytest_file())
    for options, branch in (({"branch": "a"}, "a"), ({"branch": "b"}, "a"), ({"branch": "b", "replace": True}, "b")):
        import_into(store, file, **options)
        assert rows(store, "SELECT branch FROM benchmark_runs") == [(branch,)]


def test_equal_counts_on_two_branches_are_two_runs(store, tmp_path):
    for branch in ("fix", "main"):
        import_into(store, write(tmp_path / "size.json", {"app": {"file-size": {"value": 9}}}), branch=branch)
    assert rows(store, "SELECT branch FROM benchmark_runs ORDER BY 1") == [("fix",), ("main",)]


def test_the_saved_and_the_exported_file_of_one_pytest_session_are_one_run(store, tmp_path):
    for name, second, mean in (("bench", "00.10", 2), ("saved", "00.35", 2), ("next", "09.00", 2.1)):
        content = pytest_file(mean, at=f"2024-03-02T10:00:{second}")
        content["benchmarks"][0]["stats"]["stddev"] = 1.3
        import_into(store, write(tmp_path / f"{name}.json", content))
    assert [value for *_, value in rows(store, STORED)] == [2, 2.1]

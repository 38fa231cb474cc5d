from datetime import UTC, datetime

import dagster as dg
import pytest

from perf_assets import inbox
from perf_assets.benchmarks.model import Measurement, Run
from perf_assets.benchmarks.summaries import table_rows
from perf_assets.catalog import TABLES
from perf_assets.definitions import defs
from perf_assets.defs.imports.sensor import dropped_results
from perf_assets.defs.store import StoreResource
from perf_assets.errors import BadInputError
from perf_assets.history.importers import files
from perf_assets.history.importers.forgetting import Selection, forget
from perf_assets.history.importers.renaming import rename, undo_rename
from perf_assets.history.series import load_series
from perf_assets.store import Provenance
from perf_assets_tests.imports.support import STORED, import_into, ray_file, rows, write

pytestmark = pytest.mark.slow

RENAMES = Provenance("metric_renames")


@pytest.fixture(autouse=True)
def _settled(monkeypatch):
    monkeypatch.setattr(inbox, "SETTLE_S", 0)


def forget_in(store, **selection):
    return forget(store, Provenance("forgotten_runs"), Selection(**selection), TABLES)


def pick_up(store):
    return import_into(store, store.layout.results, unattended=True)


def revisions(store):
    return [revision for (revision,) in rows(store, "SELECT revision FROM benchmark_runs ORDER BY 1")]


def series(store):
    with store.connect() as connection:
        return {each.name: each.values.tolist() for each in load_series(connection)}


def test_forgetting_a_run_keeps_the_others_of_its_import_as_they_were(store, tmp_path):
    import_into(store, write(tmp_path / "s.csv", "commit,a\nv1,1\nv2,20\nv3,3\n"))
    kept = (
        "SELECT DISTINCT run_id, arrival, imported_at, input, input_version FROM imported_runs "
        "JOIN lineage USING (publication_id) ORDER BY arrival"
    )
    first, wrong, last = rows(store, kept)
    forget_in(store, run_ids=[wrong[0]])
    assert rows(store, kept) == [first, last]
    assert rows(store, STORED) == [("s", "v1", "a", 1), ("s", "v3", "a", 3)]


def test_forgetting_a_measured_run_removes_its_publication(store):
    run = Run("serve-1", "serve", "v1", datetime.now(UTC), measurements=[Measurement.latency("call", [1, 2])])
    store.publish(Provenance("serve", run.run_id), table_rows([run]))
    _, tables = forget_in(store, run_ids=["serve-1"])
    assert [table.name for table in tables] == ["benchmark_runs", "benchmark_metrics", "benchmark_samples"]
    assert store.publications() == set()


def test_forgetting_a_suite_takes_its_renames_and_no_other_suites(store, tmp_path):
    import_into(store, write(tmp_path / "s.csv", "suite,commit,a\nit's,v1,1\nother,v1,2\n"))
    rename(store, RENAMES, "a", "b")
    forget_in(store, suite="it's")
    assert (rows(store, STORED), rows(store, "SELECT suite FROM metric_renames")) == (
        [("other", "v1", "a", 2)],
        [("other",)],
    )


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({}, "Say what to forget"),
        ({"run_ids": ["nope"]}, "There is no run 'nope', so nothing was deleted"),
        ({"suite": "*"}, "The suites are: s"),
        ({"revision": "v9"}, "There is no revision 'v9'"),
    ],
)
def test_a_selection_that_misses_deletes_nothing(store, tmp_path, selection, message):
    import_into(store, write(tmp_path / "s.csv", "commit,a\nv1,1\n"))
    with pytest.raises(BadInputError, match=message):
        forget_in(store, **selection)
    assert revisions(store) == ["v1"]


def test_the_sensor_leaves_a_forgotten_row_out_however_its_file_grows_but_a_command_brings_it_back(store):
    file = write(store.layout.results / "s.csv", "commit,a\nv1,1\nv2,20\n")
    pick_up(store)
    forget_in(store, revision="v2")
    for text in ("commit,a\nv1,1\nv2,20\nv3,3\n", "commit,a,b\nv1,1,5\nv2,20,6\nv3,3,7\n"):
        write(file, text)
        assert pick_up(store).outcomes["forgotten"] == 1
        assert revisions(store) == ["v1", "v3"]
    import_into(store, file)
    assert revisions(store) == ["v1", "v2", "v3"]


def test_a_new_run_in_the_file_of_a_forgotten_one_is_picked_up(store):
    file = write(store.layout.results / "s.json", ray_file(a=1))
    pick_up(store)
    forget_in(store, suite="s")
    assert pick_up(store).added == []
    write(file, ray_file(a=2))
    pick_up(store)
    assert rows(store, STORED) == [("s", "unknown", "a", 2)]


def test_a_drop_parses_only_what_is_new(store, monkeypatch):
    write(store.layout.results / "old.csv", "commit,a\nv1,1\nv2,2\n")
    pick_up(store)
    parsed, parse = [], files.parse
    monkeypatch.setattr(files, "parse", lambda path, *rest: parsed.append(path.name) or parse(path, *rest))
    write(store.layout.results / "new.csv", "commit,a\nv1,1\n")
    assert (len(pick_up(store).added), parsed) == (1, ["new.csv"])


def test_renames_join_histories_follow_chains_and_can_be_undone(store, tmp_path):
    import_into(store, write(tmp_path / "s.csv", "commit,metric,value\nv1,a,1\nv2,b,2\nv3,c,3\n"))
    rename(store, RENAMES, "a", "b")
    rename(store, RENAMES, "b", "c")
    assert series(store) == {"c": [1, 2, 3]}
    rename(store, RENAMES, "c", "a")
    assert series(store) == {"a": [1, 2, 3]}
    undo_rename(store, RENAMES, "b", "a")
    assert series(store) == {"a": [1, 3], "b": [2]}


@pytest.mark.parametrize("other", ["", ",5"])
def test_an_export_with_a_renamed_column_counts_once_after_the_rename(store, tmp_path, other):
    heading = other and ",b"
    import_into(store, write(tmp_path / "s.csv", f"commit,p99{heading}\nv1,1{other}\nv2,2{other}\n"))
    import_into(store, write(tmp_path / "s.csv", f"commit,p99_ms{heading}\nv1,1{other}\nv2,2{other}\nv3,3{other}\n"))
    rename(store, RENAMES, "p99", "p99_ms")
    assert series(store)["p99_ms"] == [1, 2, 3]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("p50", "p99", "are two metrics"), ("p5O", "x", "The nearest names: p50"), ("p50", "p50", "differs from")],
)
def test_a_rename_that_cannot_be_meant_is_refused(store, tmp_path, old, new, message):
    import_into(store, write(tmp_path / "s.csv", "commit,p50,p99\nv1,1,2\n"))
    with pytest.raises(BadInputError, match=message):
        rename(store, RENAMES, old, new)


def test_drops_forgetting_and_renaming_leave_events_in_the_ui(store, monkeypatch):
    def launch(job, **config):
        ops = {op: {"config": values} for op, values in config.items()}
        result = defs.resolve_job_def(job).execute_in_process({"ops": ops}, instance)
        return result, {event.asset_key.path[0] for event in result.get_asset_materialization_events()}

    def look(cursor=None):
        with dg.build_sensor_context(instance, cursor, resources={"store": StoreResource()}) as context:
            return dropped_results(context), context.cursor

    write(store.layout.results / "ray/2.9/serve.json", ray_file(p50=1))
    write(store.layout.results / "broken.json", "{")
    with dg.DagsterInstance.ephemeral() as instance:
        with monkeypatch.context() as patch:
            patch.setattr(inbox, "SETTLE_S", 3600)
            assert look()[0].skip_message == "Waiting for 2 files to settle."
        request, cursor = look()
        assert request.run_config == {}
        assert look(cursor)[0].skip_message.startswith("Nothing new")
        result, written = launch("import_results")
        assert written >= {"imported_runs", "benchmark_runs", "benchmark_metrics", "metric_changes"}
        assert [event.step_key for event in result.get_step_success_events()] == ["imported_results", "metric_changes"]
        assert {check.check_name: check.passed for check in result.get_asset_check_evaluations()}[
            "files_readable"
        ] is False
        assert rows(store, "SELECT suite, revision, source FROM benchmark_runs") == [
            ("serve", "2.9", "results/ray/2.9/serve.json")
        ]
        assert launch("rename_metric", rename={"old": "p50", "new": "median"})[1] == {"metric_renames"}
        _, written = launch("forget_runs", forget={"revision": "2.9"})
        assert written == {"forgotten_runs", "imported_runs", "benchmark_runs", "benchmark_metrics"}

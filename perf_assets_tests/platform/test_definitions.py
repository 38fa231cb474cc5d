"""What holds for every asset, job and setting."""

import signal
import subprocess
import sys

import dagster as dg
import pytest
import yaml

from perf_assets.catalog import TABLES
from perf_assets.definitions import defs
from perf_assets.defs.instance import open_instance
from perf_assets.store import Store
from perf_assets_tests.support import ROOT


def imported_by(module):
    script = f"import sys, {module}; print(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_loading_the_definitions_imports_no_engine_and_help_imports_no_dagster():
    assert not {"ray", "kfp", "altair", "pyspark", "kubernetes", "pandas", "scipy"} & imported_by(
        "perf_assets.definitions"
    )
    assert not {"dagster", "duckdb", "numpy", "pyarrow"} & imported_by("perf_assets.cli")


def test_the_graph_explains_itself():
    dg.Definitions.validate_loadable(defs)
    specs = defs.resolve_all_asset_specs()
    assert [spec.key for spec in specs if not (spec.description and spec.kinds and spec.group_name != "default")] == []
    named_for_tables = [spec for spec in specs if spec.key.path[0] in {table.name for table in TABLES}]
    assert len(named_for_tables) >= 9
    assert all("dagster/column_schema" in spec.metadata for spec in named_for_tables)


def test_every_launchpad_field_has_help():
    def settings(field, path):
        children = getattr(field.config_type, "fields", {})
        if not children and "config" in path[:-1]:
            yield ".".join(path), field.description
        for name, child in children.items():
            yield from settings(child, [*path, name])

    sections = defs.resolve_implicit_global_asset_job_def().run_config_schema.config_type.fields
    helps = dict(setting for name in ("ops", "resources") for setting in settings(sections[name], [name]))
    assert "ops.figure8.config.request_edges" in helps
    assert [path for path, description in helps.items() if not description] == []


def test_dagster_dev_and_the_commands_share_their_settings_and_history():
    for_dagster_dev = yaml.safe_load((ROOT / "dagster.yaml").read_text())
    assert for_dagster_dev.pop("storage") == {"sqlite": {"base_dir": "data/dagster"}}
    assert for_dagster_dev == yaml.safe_load((ROOT / "perf_assets/defs/instance.yaml").read_text())


@pytest.mark.parametrize("folder", ["data", "runs [old]*", "why?", "my%20runs #2"])
def test_telemetry_is_off_whatever_the_folder_is_called(tmp_path, monkeypatch, folder):
    monkeypatch.setenv("HOME", str(tmp_path))
    with open_instance(Store(tmp_path / folder, TABLES)) as instance:
        assert not instance.telemetry_enabled
    assert (tmp_path / folder / "dagster" / "history" / "runs.db").exists()


@pytest.mark.parametrize("table", ["run_tags", "dynamic_partitions"])
def test_a_kill_while_dagster_creates_its_history_leaves_none_half_made(store, table):
    killed_at_the_table = f"""
import os, signal, sqlalchemy
from perf_assets.cli import main

@sqlalchemy.event.listens_for(sqlalchemy.Table, "before_create")
def kill(table, *_, **__):
    if table.name == {table!r}:
        os.kill(os.getpid(), signal.SIGKILL)

main(["report"])"""
    assert subprocess.run([sys.executable, "-c", killed_at_the_table]).returncode == -signal.SIGKILL
    with open_instance(store) as instance:
        instance.add_dynamic_partitions("cell", ["a"])
        assert instance.run_storage.has_built_index("run_partitions")

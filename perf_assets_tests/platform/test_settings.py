import pytest

from perf_assets import settings
from perf_assets.errors import BadInputError


@pytest.mark.parametrize("typed", ["{}", " {} ", "{}\r", '"{}"', "'{}'\r"])
def test_what_a_file_of_variables_leaves_around_a_value_is_dropped(monkeypatch, tmp_path, typed):
    monkeypatch.setenv("PERF_ASSETS_DATA", typed.format(tmp_path / "it's mine"))
    monkeypatch.setenv("PERF_ASSETS_SPILL", typed.format(""))
    monkeypatch.setenv("PERF_ASSETS_MEMORY_LIMIT_MB", typed.format(4000))
    assert settings.data_folder() == tmp_path / "it's mine"
    assert settings.spill_folder() is None
    assert settings.memory_limit_mb() == 4000


@pytest.mark.parametrize(
    ("name", "typed", "read"),
    [
        ("PERF_ASSETS_DATA", "~perf-data", settings.data_folder),
        ("PERF_ASSETS_MEMORY_LIMIT_MB", "4G", settings.memory_limit_mb),
    ],
)
def test_a_mistyped_variable_is_named(monkeypatch, name, typed, read):
    monkeypatch.setenv(name, typed)
    with pytest.raises(BadInputError, match=f"{name} is '{typed}'"):
        read()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/pod/app", {"pod/cpu.max": "50000 100000", "pod/app/cpu.max": "max 100000", "memory.max": "1900000000"}),
        (
            "4:memory:/\n1:cpu,cpuacct:/",
            {
                "cpu/cpu.cfs_quota_us": "100000",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "1900000000",
            },
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_the_defaults_keep_within_a_cgroups_limits(tmp_path, monkeypatch, membership, files):
    for name, content in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    monkeypatch.setattr(settings, "CGROUPS", tmp_path)
    monkeypatch.setattr(settings, "MEMBERSHIPS", tmp_path / "membership")
    assert (settings.cores(), settings.memory_limit_mb()) == (1, 950)


def test_a_url_as_the_data_folder_is_refused(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PERF_ASSETS_DATA", "s3://bucket/data")
    assert "PERF_ASSETS_DATA is a URL" in cli("report", status=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_sql_obeys_the_memory_limit_and_the_spill_folder(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PERF_ASSETS_MEMORY_LIMIT_MB", "1049")
    monkeypatch.setenv("PERF_ASSETS_SPILL", str(tmp_path / "spill"))
    shown = cli("sql", "SELECT current_setting('memory_limit'), current_setting('temp_directory')").stdout
    assert "1000.4 MiB" in shown
    assert str(tmp_path / "spill") in shown


def test_sql_says_where_a_view_can_be_kept_and_lets_one_serve_a_query(cli):
    assert "analyses/NAME.sql" in cli("sql", "CREATE VIEW mine AS SELECT 41 + 1", status=2).stderr
    assert "42" in cli("sql", "CREATE VIEW mine AS SELECT 41 + 1; FROM mine").stdout

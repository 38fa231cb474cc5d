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

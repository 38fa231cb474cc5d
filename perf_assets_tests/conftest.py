import signal

import pytest

from perf_assets.catalog import open_store
from perf_assets_tests.support import SHARED, run_cli

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """Every test has a data folder of its own, and no Dagster home from outside."""
    monkeypatch.setenv("PERF_ASSETS_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("DAGSTER_DISABLE_TELEMETRY", "1")
    monkeypatch.delenv("DAGSTER_HOME", raising=False)
    return tmp_path / "data"


@pytest.fixture
def store(data):
    return open_store(data)


@pytest.fixture
def cli(data):
    return run_cli


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the reference data in ../shared is not beside this checkout")
    return SHARED

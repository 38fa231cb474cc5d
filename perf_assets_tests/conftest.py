import os
import runpy
import signal
from collections import Counter

import pytest

from perf_assets.catalog import open_store
from perf_assets_tests.support import QUICK_START, SHARED, run_cli

BROWSER_TIMEOUT_MS = 90_000

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

runpy.run_path(str(QUICK_START))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(QUICK_START.parent), os.environ.get("PYTHONPATH")]))
# Otherwise NumPy starts threads that spin, in every process.
os.environ["OPENBLAS_NUM_THREADS"] = "1"


def pytest_collection_modifyitems(items):
    """Slow files first, so that no worker ends alone on one."""
    slow = Counter(item.path for item in items if item.get_closest_marker("slow"))
    tests = Counter(item.path for item in items)
    items.sort(key=lambda item: -slow[item.path] / tests[item.path])


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch, request):
    """Every test has a data folder of its own, or else that of its `ui`, and no Dagster home from outside."""
    ui = request.getfixturevalue("ui") if "ui" in request.fixturenames else None
    folder = ui.store.root if ui else tmp_path / "data"
    _use(folder, monkeypatch)
    yield folder
    if ui:
        # An open page keeps asking the server.
        ui.page.goto("about:blank")


def _use(folder, monkeypatch):
    monkeypatch.setenv("PERF_ASSETS_DATA", str(folder))
    monkeypatch.setenv("DAGSTER_DISABLE_TELEMETRY", "1")
    monkeypatch.delenv("DAGSTER_HOME", raising=False)


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    """The real UI and a browser, on a data folder that is empty at first. The tests of a module share them."""
    from playwright.sync_api import expect

    from perf_assets_tests.browser import browser_page
    from perf_assets_tests.platform.ui import UI, running_ui

    folder = tmp_path_factory.mktemp("ui")
    expect.set_options(timeout=BROWSER_TIMEOUT_MS)
    with pytest.MonkeyPatch.context() as monkeypatch:
        _use(folder / "data", monkeypatch)
        with running_ui(folder / "ui.log") as (url, server), browser_page(1280, 1000) as page:
            page.set_default_timeout(BROWSER_TIMEOUT_MS)
            yield UI(url, server, open_store(folder / "data"), page)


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

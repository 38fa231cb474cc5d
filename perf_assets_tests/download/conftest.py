import pytest

from perf_assets.traces import buckets
from perf_assets_tests.download.servers import KEYS, proxying, running_minio


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as address:
        yield address


@pytest.fixture(autouse=True)
def storage(minio, monkeypatch):
    """Used by every test, so that none can reach Google or Amazon."""
    with proxying(minio) as server:
        for name in ("PERF_ASSETS_STORAGE_URL", "AWS_ENDPOINT_URL", "AWS_METADATA_ENDPOINT"):
            monkeypatch.setenv(name, server.url)
        for name in (*KEYS, "AWS_ENDPOINT_URL_S3", "AWS_SESSION_TOKEN", "GOOGLE_APPLICATION_CREDENTIALS"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(buckets, "FIRST_PAUSE_S", 0.001)
        monkeypatch.setattr(buckets, "RETRIES", 4)
        buckets._client.cache_clear()
        yield server

import pytest


@pytest.fixture(scope="package", autouse=True)
def patient_serve():
    """On a busy machine Serve would kill a proxy that is merely slow to start."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        for check in ("READY", "HEALTH"):
            monkeypatch.setenv(f"RAY_SERVE_PROXY_{check}_CHECK_TIMEOUT_S", "120")
        yield

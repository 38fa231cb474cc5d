"""Ctrl-C at moments that are too short for a seeded test to strike often."""

import os
import signal

import pytest

ENDLESS = "SELECT sum(hash(range)) FROM range(10_000_000_000_000)"

WHILE_DUCKDB_LOADS = """
def strike(frame, event, _):
    if event == "call" and "TRANSACTION" in [value for value in frame.f_locals.values() if type(value) is str]:
        sys.setprofile(None)
        os.kill(os.getpid(), signal.SIGINT)
sys.addaudithook(lambda event, details: event == "import" and "_duckdb" in str(details[1]) and sys.setprofile(strike))
"""
# As DuckDB does with an exception in a method that it calls.
TURNED_INTO_ANOTHER_ERROR = """
def strike(event, _):
    if event == "socket.connect":
        with contextlib.suppress(BaseException):
            signal.raise_signal(signal.SIGINT)
        raise RuntimeError("counting the rows failed")
sys.addaudithook(strike)
"""
AT_EACH_MESSAGE = """
import click
click.echo = lambda *_, **__: signal.raise_signal(signal.SIGINT)
"""
ANOTHER_SIGNAL = """
signal.signal(signal.SIGWINCH, lambda *_: None)
sys.addaudithook(lambda event, _: event == "import" and signal.raise_signal(signal.SIGWINCH))
"""

pytestmark = pytest.mark.slow


@pytest.fixture
def strike(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    return lambda code: (tmp_path / "sitecustomize.py").write_text("import contextlib, os, signal, sys" + code)


def test_ctrl_c_inside_a_native_modules_import_gives_the_usual_message(cli, strike):
    strike(WHILE_DUCKDB_LOADS)
    assert "Interrupted" in cli("sql", ENDLESS, status=130, fresh=True).stderr


def test_ctrl_c_that_a_library_mishandles_inside_an_asset_gives_the_usual_message(cli, strike, server):
    strike(TURNED_INTO_ANOTHER_ERROR)
    server.state.run_s = 1e9
    assert (
        "Interrupted" in cli("bench", "kfp-api", "--endpoint", server.url, status=130, timeout=120, fresh=True).stderr
    )


def test_a_second_ctrl_c_during_the_message_does_not_pass_for_a_regression(cli, strike):
    strike(WHILE_DUCKDB_LOADS + AT_EACH_MESSAGE)
    cli("sql", ENDLESS, status=-signal.SIGINT, fresh=True)


def test_another_signal_does_not_make_an_error_pass_for_ctrl_c(cli, strike):
    strike(ANOTHER_SIGNAL)
    assert "syntax error" in cli("sql", "nonsense", status=2, fresh=True).stderr

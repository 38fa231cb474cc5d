"""Headless Chromium that reaches loopback only."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from perf_assets_tests.support import program

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def browser_page(width=1500, height=1100):
    chromium = program("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=OFFLINE) as browser:
        yield browser.new_page(viewport={"width": width, "height": height})

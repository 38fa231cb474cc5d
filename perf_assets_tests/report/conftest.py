import json

import numpy as np
import pytest

from perf_assets.report.page import build_report
from perf_assets_tests.browser import browser_page


class Reader:
    def __init__(self, page):
        self.page = page

    def wait(self):
        self.page.wait_for_selector("body[aria-busy=false]", state="attached")

    def texts(self, selector):
        self.wait()
        return [" ".join(text.split()) for text in self.page.locator(selector).all_text_contents()]

    def on_a_phone(self):
        """Reloads in a phone's window, which nothing may overflow. Returns the scale at which each figure is shown."""
        self.page.set_viewport_size({"width": 390, "height": 800})
        self.page.reload()
        self.wait()
        assert self.page.evaluate("document.documentElement.scrollWidth") == 390
        return self.page.locator("figure svg").evaluate_all(
            "all => all.map(svg => svg.clientWidth / svg.viewBox.baseVal.width)"
        )

    def brightness(self, selector):
        """Each pixel's green, from 0 to 255, as the screen shows it."""
        decode = """async (bytes) => {
            const picture = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
            const context = new OffscreenCanvas(picture.width, picture.height).getContext("2d");
            context.drawImage(picture, 0, 0);
            const pixels = context.getImageData(0, 0, picture.width, picture.height).data;
            return JSON.stringify([...pixels.filter((_, at) => at % 4 === 1)]);
        }"""
        return np.array(json.loads(self.page.evaluate(decode, list(self.page.locator(selector).first.screenshot()))))

    def rows(self, selector):
        return [
            [" ".join(cell.split()) for cell in row.locator("td").all_inner_texts()]
            for row in self.page.locator(f"{selector} tbody tr").all()
        ]


@pytest.fixture(scope="module")
def browser():
    with browser_page() as page:
        yield page.context.browser


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """Bundling the charting library takes seconds, so the tests' data folders share it."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def read(browser, store, tmp_path, cache):
    """Opens the store's report from a file. Any error, dialog, request or undrawn chart fails the test."""
    faults = []
    store.layout.cache = cache
    with browser.new_context(viewport={"width": 1400, "height": 1000}, has_touch=True) as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

        def read():
            (path := tmp_path / "report.html").write_text(build_report(store).html, encoding="utf-8")
            page.goto(path.as_uri())
            return Reader(page)

        yield read
        assert Reader(page).texts(".chart:not(:has(svg))") == []
    assert faults == []

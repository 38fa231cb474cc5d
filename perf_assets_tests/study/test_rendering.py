import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from perf_assets import charts


def labelled(text):
    return {"data": {"values": [{"text": text}]}, "mark": "text", "encoding": {"text": {"field": "text"}}}


def test_threads_each_get_their_own_chart():
    names = [f"chart number {number}" for number in range(8)]
    with ThreadPoolExecutor(4) as threads:
        svgs = list(threads.map(lambda name: charts.to_svg(labelled(name)), names))
    assert [re.findall(r">(chart number \d)<", svg) for svg in svgs] == [[name] for name in names]


def test_a_bad_chart_gives_a_message_and_the_next_one_is_drawn():
    with pytest.raises(charts.ChartError, match=r"not drawn.*Invalid specification") as raised:
        charts.to_svg({"no": "mark"})
    assert "    at " not in str(raised.value)
    assert ">next<" in charts.to_svg(labelled("next"))


def test_a_chart_configures_itself_over_the_theme():
    config = charts.specification(labelled("a") | {"config": {"axis": {"grid": False}, "font": "serif"}})["config"]
    assert (config["axis"]["grid"], config["axis"]["tickColor"], config["font"]) == (False, "#888", "serif")


def test_a_unit_of_the_svg_is_a_point_of_the_pdf():
    pdf = charts.svg_to_pdf('<svg xmlns="http://www.w3.org/2000/svg" width="240" height="100"/>')
    assert b"/MediaBox [0 0 240 100]" in pdf


def test_the_process_survives_a_limit_on_address_space_that_the_renderer_does_not():
    program = f"""
import resource
from perf_assets import charts
resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
for _ in range(2):
    try:
        charts.to_svg({labelled("a")})
    except charts.ChartError as error:
        print(error)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (result.stdout.count("lift any `ulimit -v`"), result.stderr) == (2, "")

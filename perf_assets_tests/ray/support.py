import json
import re
import shlex
import subprocess
from contextlib import contextmanager

from perf_assets_tests.support import COMMAND, ROOT, wait_for

# Quick cases first, then one that lasts until the run is stopped.
ENDLESS_SERVE = "serve --protocol http --kind latency --kind fixed-rate --requests 2 --payload-requests 1 --rate-s 900"
# A load that a busy machine still holds.
UNHURRIED = ("--rate", 2, "--warm-up-s", 0.5)
# Beside an app that answers in 3 ms, a busy machine's pauses rightly make a run no measurement.
ANSWER_SLOWLY = """
import asyncio
answer = Prices.func_or_class.__call__
async def slowly(self, request):
    await asyncio.sleep(1)
    return answer(self, request)
Prices.func_or_class.__call__ = slowly
"""


def only_run(store):
    [run] = store.query("FROM benchmark_runs")
    return run | {name: json.loads(run[name]) for name in ("environment", "parameters", "versions", "skipped")}


def metrics(store):
    return {metric["name"]: metric for metric in store.query("FROM benchmark_metrics")}


@contextmanager
def in_its_fourth_case(store, *options, **popen):
    """The command, once it has finished three cases of a run that does not end by itself."""
    with subprocess.Popen([*COMMAND, "bench", *ENDLESS_SERVE.split(), *options], **popen) as owner:
        try:
            wait_for(lambda: owner.poll() is not None or len(metrics(store)) == 12, "three cases", timeout=300)
            assert owner.poll() is None
            yield owner
        finally:
            owner.kill()


def manuals_app(folder):
    """Writes the manual's app into `folder`, and returns the arguments of the manual's command."""
    section = (ROOT / "docs/benchmarks.md").read_text().partition("## Your own Serve app")[2]
    source, command = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    folder.mkdir(exist_ok=True)
    (folder / "shop.py").write_text(source + ANSWER_SLOWLY)
    return shlex.split(command)[1:]

"""Compiles pipelines. Run as a script, with no package of ours, by an interpreter that has kfp 2 or kfp-tekton.

Its argument is a JSON file of jobs. Each job runs in a forked process, so that the compiler is imported once, outside
the time measured, and no pipeline's modules meet another's.
"""

from __future__ import annotations

import json
import multiprocessing
import os
import runpy
import sys
import time
import traceback
from pathlib import Path
from typing import Any

MODULE_NAME = "perf_assets_pipeline"


def step() -> None:
    pass


def graph(workload: dict[str, Any], make_task: Any) -> Any:
    def pipeline() -> None:
        made: dict[str, Any] = {}
        for name, after in workload["tasks"].items():
            made[name] = make_task().after(*(made[each] for each in after))

    pipeline.__annotations__ = {}
    return pipeline


def load(script: str) -> dict[str, Any]:
    sys.path.insert(0, str(Path(script).parent))
    sys.argv = [script]
    return runpy.run_path(script, run_name=MODULE_NAME)


def only(pipelines: list[Any]) -> Any:
    if len(pipelines) != 1:
        raise ValueError(f"it defines {len(pipelines)} pipelines with @dsl.pipeline. Keep exactly one in the file")
    return pipelines[0]


def compile_for_kfp(job: dict[str, Any]) -> None:
    from kfp import compiler, components, dsl

    if workload := job.get("workload"):
        if job["in_containers"]:
            container = {"image": workload["image"], "command": workload["command"]}
            component = components.load_component_from_text(
                json.dumps({"name": "step", "implementation": {"container": container}})
            )
        else:
            step.__annotations__ = {}  # KFP cannot read annotations that are kept as text.
            component = dsl.component(step, base_image="python:3.11", install_kfp_package=False)
        pipeline = dsl.pipeline(graph(workload, component), name=workload["name"])
    else:
        values = load(job["script"]).values()
        found = {id(each): each for each in values if isinstance(each, dsl.graph_component.GraphComponent)}.values()
        # A pipeline that another one uses as a step is not the one meant.
        inner = {name for each in found for name in each.pipeline_spec.components}
        pipeline = only([each for each in found if f"comp-{each.name}" not in inner] or list(found))
    compiler.Compiler().compile(pipeline, job["output"])


def compile_for_tekton(job: dict[str, Any]) -> None:
    from kfp import dsl
    from kfp.compiler.main import PipelineCollectorContext
    from kfp_tekton.compiler import TektonCompiler

    if workload := job.get("workload"):
        body = graph(workload, lambda: dsl.ContainerOp("step", workload["image"], workload["command"]))
        pipeline = dsl.pipeline(name=workload["name"])(body)
    else:
        with PipelineCollectorContext() as found:
            load(job["script"])
        pipeline = only(found)
    TektonCompiler().compile(pipeline, job["output"])


def work(compile_job: Any, job: dict[str, Any]) -> None:
    began = time.perf_counter()
    try:
        compile_job(job)
        result: dict[str, Any] = {"seconds": time.perf_counter() - began}
    except (Exception, SystemExit) as error:
        frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename == job.get("script")]
        where = f"line {frames[-1].lineno}: " if frames else ""
        result = {"error": f"{where}{type(error).__name__}: {error}"}
    Path(job["result"]).write_text(json.dumps(result))


def main(order_file: str) -> None:
    # Python puts this folder first, where its modules would hide those of the same name.
    sys.path[:] = [each for each in sys.path if each != os.path.dirname(os.path.realpath(__file__))]  # noqa: PTH120
    sys.dont_write_bytecode = True
    order = json.loads(Path(order_file).read_text())
    package, compile_job = ("kfp_tekton", compile_for_tekton) if order["tekton"] else ("kfp", compile_for_kfp)
    Path(order["version"]).write_text(__import__(f"{package}.compiler").__version__)
    for job in order["jobs"]:
        process = multiprocessing.get_context("fork").Process(target=work, args=(compile_job, job))
        process.start()
        process.join()


if __name__ == "__main__":
    main(sys.argv[1])

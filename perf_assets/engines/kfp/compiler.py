"""Turns pipelines into packages. Scripts are compiled in another process: they are users' code."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from perf_assets.benchmarks.pipelines.calls import Timed
from perf_assets.benchmarks.pipelines.selection import Pipeline
from perf_assets.benchmarks.pipelines.workloads import Workload
from perf_assets.engines.kfp import packages, scripts
from perf_assets.engines.kfp.packages import ARGO, IR, Document, Format, Package
from perf_assets.engines.tekton import manifests
from perf_assets.errors import BadInputError, NotConfiguredError, RunFailedError

WORKER = Path(__file__).with_name("compile_worker.py")
TIMEOUT_EACH_S = 120
INSTALL_KFP_TEKTON = (
    "It cannot share an environment with kfp 2, so give it its own (python -m venv ENV; "
    "ENV/bin/pip install kfp-tekton==1.9.3), and name ENV/bin/python in --kfp-tekton-python "
    "(the kfp resource's kfp_tekton_python in the Launchpad) or KFP_TEKTON_PYTHON."
)


@dataclass
class Compiler:
    target: Format
    """What workloads and scripts become. A file that is compiled already keeps its format."""
    kfp_tekton_python: str | None = None
    in_containers: bool = True
    versions: dict[str, str] = field(default_factory=dict)

    def compile(self, pipelines: Sequence[Pipeline]) -> list[Timed[Package]]:
        has_compiler = self.target == IR or self.kfp_tekton_python
        for_worker = [each for each in pipelines if each.is_script or isinstance(each.source, Workload)]
        compiled = self._in_worker(for_worker) if for_worker and has_compiler else {}
        ready = []
        for pipeline in pipelines:
            documents, seconds = compiled.get(pipeline.name) or self._without_compiler(pipeline)
            source = pipeline.source if isinstance(pipeline.source, Path) else pipeline.name
            ready.append(Timed(packages.prepare(documents, pipeline.parameters, source), seconds))
        return ready

    def _without_compiler(self, pipeline: Pipeline) -> Timed[list[Document]]:
        source, began = pipeline.source, time.perf_counter()
        if pipeline.is_script:
            raise BadInputError(f"{source} is Python, and this server needs a {self.target}. Give the compiled file.")
        if isinstance(source, Workload):
            documents = [packages.argo_workflow(source) if self.target == ARGO else manifests.of_workload(source)]
        else:
            documents = packages.read_package(source)
        return Timed(documents, time.perf_counter() - began)

    def _in_worker(self, pipelines: Sequence[Pipeline]) -> dict[str, Timed[list[Document]]]:
        with TemporaryDirectory(prefix="perf-assets-compile-") as temporary:
            folder = Path(temporary)
            jobs = [self._job(pipeline, folder / str(number)) for number, pipeline in enumerate(pipelines)]
            self._run_worker(jobs, folder)
            return {each.name: _result(each, job) for each, job in zip(pipelines, jobs, strict=True)}

    def _job(self, pipeline: Pipeline, stem: Path) -> dict[str, Any]:
        source = pipeline.source
        what = {"workload": asdict(source)} if isinstance(source, Workload) else {"script": str(source)}
        return {"output": f"{stem}.yaml", "result": f"{stem}.json", "in_containers": self.in_containers, **what}

    def _run_worker(self, jobs: list[dict[str, Any]], folder: Path) -> None:
        order, version, log = folder / "order.json", folder / "version", folder / "log"
        order.write_text(json.dumps({"tekton": bool(self.kfp_tekton_python), "version": str(version), "jobs": jobs}))
        python = Path(self.kfp_tekton_python or sys.executable).expanduser()
        worker, limit = scripts.start([python, WORKER, order], log), TIMEOUT_EACH_S * len(jobs)
        try:
            worker.wait(limit)
        except subprocess.TimeoutExpired:
            late = next((job.get("script") for job in jobs if not Path(job["result"]).exists()), None)
            raise RunFailedError(f"{late or 'A workload'} was still compiling after {limit} s.") from None
        finally:
            worker.end()
        if not version.exists():
            problem = f"{python} cannot load the compiler ({scripts.last_line(log)})."
            raise NotConfiguredError(f"{problem} {INSTALL_KFP_TEKTON}" if self.kfp_tekton_python else problem)
        self.versions["kfp-tekton" if self.kfp_tekton_python else "kfp"] = version.read_text()


def _result(pipeline: Pipeline, job: dict[str, Any]) -> Timed[list[Document]]:
    written = Path(job["result"])
    result: dict[str, Any] = (
        json.loads(written.read_text()) if written.exists() else {"error": "the compiler's process died"}
    )
    if error := result.get("error"):
        hint = " It looks written for KFP 1: try --backend kfp-tekton." if _wants_kfp_1(error) else ""
        said = " ".join(error.split())[:600].rstrip(".")
        raise BadInputError(f"{job.get('script', pipeline.name)} does not compile: {said}.{hint}")
    # The compiler's own output needs none of the guards for users' files, and can be large.
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return Timed(list(yaml.load_all(Path(job["output"]).read_bytes(), loader)), result["seconds"])


def _wants_kfp_1(error: str) -> bool:
    signs = ("named 'kfp_tekton", "'ContainerOp'", "'create_component_from_func'", "'func_to_container_op'")
    return any(sign in error for sign in signs)

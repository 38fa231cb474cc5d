"""Compiled pipelines in the three formats that KFP servers take, with caching turned off."""

import io
import json
import tarfile
import time
import urllib.request
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from http.client import HTTPException
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import msgspec

from perf_assets.benchmarks.pipelines.documents import MOST_BYTES, parse_documents, read_file, read_limited
from perf_assets.benchmarks.pipelines.workloads import Workload
from perf_assets.engines.http import read_by
from perf_assets.errors import BadInputError, RunFailedError

Format = Literal["KFP 2 pipeline", "Argo workflow", "Tekton PipelineRun"]
IR: Format = "KFP 2 pipeline"
ARGO: Format = "Argo workflow"
TEKTON: Format = "Tekton PipelineRun"
Document = dict[str, Any]

# What the JSON that a user gives for a typed parameter may turn out to be.
PARAMETER_TYPES: dict[str, tuple[type, ...]] = {
    "NUMBER_INTEGER": (int,),
    "NUMBER_DOUBLE": (int, float),
    "BOOLEAN": (bool,),
    "LIST": (list,),
    "STRUCT": (dict,),
}


@dataclass(frozen=True)
class Package:
    format: Format
    documents: list[Document]
    """The pipeline; after a KFP 2 pipeline, perhaps its platform's settings."""
    arguments: dict[str, Any]

    @cached_property
    def text(self) -> str:
        """JSON is YAML too, as long as a line of dashes parts the documents."""
        return "\n---\n".join(msgspec.json.encode(document).decode() for document in self.documents)

    @cached_property
    def task_names(self) -> dict[str, str]:
        """For a KFP 2 pipeline, the tasks that do work, by component. The rest are loops, conditions and groups."""
        if self.format != IR:
            return {}
        spec = self.documents[0]
        components = ((task["componentRef"]["name"], name) for name, task in _ir_tasks(spec))
        return {component: name for component, name in components if "dag" not in spec["components"][component]}

    @cached_property
    def dependencies(self) -> dict[str, tuple[str, ...] | None]:
        """Each of `task_names`, with the tasks that it waits for; None where a group, or its own, hides them."""
        names = set(self.task_names.values())
        found: dict[str, tuple[str, ...] | None] = dict.fromkeys(self.task_names.values())
        for name, task in self.documents[0]["root"].get("dag", {}).get("tasks", {}).items() if names else ():
            after = tuple(task.get("dependentTasks", ()))
            if name in names and names.issuperset(after) and not task.get("triggerPolicy", {}).get("strategy"):
                found[name] = after
        return found

    @property
    def has_conditions(self) -> bool:
        return any(task.get("triggerPolicy", {}).get("condition") for _, task in _ir_tasks(self.documents[0]))


def prepare(documents: list[Document], parameters: Mapping[str, Any], source: object) -> Package:
    """A cached task would be timed without having run, so every task is changed to run."""
    first = documents[0]
    readers: dict[Any, tuple[Format, Callable[[Document], dict[str, Document]]]] = {
        "Workflow": (ARGO, _prepare_argo),
        "PipelineRun": (TEKTON, _prepare_tekton),
    }
    kind = first.get("kind")
    if "root" not in first and not (isinstance(kind, str) and kind in readers):
        raise BadInputError(f"{source} is not a compiled pipeline: neither a {IR}, an {ARGO} nor a {TEKTON}.")
    package_format, reader = (IR, _prepare_ir) if "root" in first else readers[kind]
    try:
        declared = reader(first)
        return Package(package_format, documents, _arguments(declared, parameters, source))
    except (AttributeError, KeyError, TypeError):
        raise BadInputError(f"{source} is not a well-formed {package_format}. Compile it again.") from None


def _ir_tasks(spec: Document) -> Iterator[tuple[str, Document]]:
    for component in (spec["root"], *spec["components"].values()):
        yield from component.get("dag", {}).get("tasks", {}).items()


def _prepare_ir(spec: Document) -> dict[str, Document]:
    for _, task in _ir_tasks(spec):
        if task["componentRef"]["name"] not in spec["components"]:
            raise KeyError
        task["cachingOptions"] = {"enableCache": False}
    return dict(spec["root"].get("inputDefinitions", {}).get("parameters", {}))


def _prepare_argo(workflow: Document) -> dict[str, Document]:
    for template in workflow["spec"]["templates"]:
        _mark(template, "labels", "enable_caching", "false")
        _mark(template, "annotations", "max_cache_staleness", "P0D")
    return {each["name"]: {"isOptional": True} for each in workflow["spec"].get("arguments", {}).get("parameters", ())}


def _prepare_tekton(run: Document) -> dict[str, Document]:
    pipeline = run["spec"].get("pipelineSpec", {})
    inline_tasks = (task.get("taskSpec") for part in ("tasks", "finally") for task in pipeline.get(part, ()))
    for holder in (run, *filter(None, inline_tasks)):
        _mark(holder, "labels", "cache_enabled", "false")
    # kfp-tekton appends the run's id to the name, and an empty one would leave it beginning with a hyphen.
    prefix = run["metadata"].pop("generateName", None) or "pipeline"
    run["metadata"]["name"] = run["metadata"].get("name") or prefix.rstrip("-")
    return {
        each["name"]: {"isOptional": True} for each in (*run["spec"].get("params", ()), *pipeline.get("params", ()))
    }


def _mark(holder: Document, part: str, key: str, value: str) -> None:
    holder.setdefault("metadata", {}).setdefault(part, {})[f"pipelines.kubeflow.org/{key}"] = value


def _arguments(declared: dict[str, Document], given: Mapping[str, Any], source: object) -> dict[str, Any]:
    if unknown := given.keys() - declared.keys():
        raise BadInputError(f"{source} has no parameter {min(unknown)!r}. It has: {', '.join(declared) or 'none'}.")
    required = {name for name, each in declared.items() if not each.get("isOptional") and "defaultValue" not in each}
    if missing := required - given.keys():
        how = f"--param {min(missing)}=VALUE (parameters in the Launchpad)"
        raise BadInputError(f"{source} needs a value for {min(missing)!r}. Give {how}.")
    return {name: _typed(name, value, declared[name].get("parameterType"), source) for name, value in given.items()}


def _typed(name: str, value: Any, kind: str | None, source: object) -> Any:
    if kind not in PARAMETER_TYPES:
        return json.dumps(value) if isinstance(value, list | dict) else str(value)
    try:
        parsed = json.loads(value.lower() if kind == "BOOLEAN" else value) if isinstance(value, str) else value
    except ValueError:
        parsed = None
    if type(parsed) not in PARAMETER_TYPES[kind]:
        raise BadInputError(f"The parameter {name!r} of {source} takes a {kind}, written as JSON, and not {value!r}.")
    return parsed


def argo_workflow(workload: Workload) -> Document:
    tasks = [{"name": name, "template": "step", "dependencies": after} for name, after in workload.tasks.items()]
    templates = [
        {"name": "main", "dag": {"tasks": tasks}},
        {"name": "step", "container": {"image": workload.image, "command": list(workload.command)}},
    ]
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Workflow",
        "metadata": {"generateName": f"{workload.name}-"},
        "spec": {"entrypoint": "main", "templates": templates},
    }


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def public_url(url: str) -> str:
    """Without its user and query, which are the secret of a signed URL."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def download(url: str, timeout_s: float) -> bytes:
    """Fetched here rather than by the server, which would leave caching on. KFP's credentials are not sent."""
    if "@" in urlsplit(url).netloc:
        raise BadInputError(f"{public_url(url)} was given with a user name. Download it yourself, and give the file.")
    deadline = time.perf_counter() + timeout_s
    try:
        with urllib.request.urlopen(url, timeout=timeout_s) as response:
            return read_by(response, deadline, MOST_BYTES)
    except (OSError, HTTPException, ValueError) as error:
        cause = error if isinstance(error, OSError) else type(error).__name__
        raise RunFailedError(f"{public_url(url)} cannot be fetched: {cause}. Check it, or give a file.") from None


def read_package(path: Path) -> list[Document]:
    return unpack(read_file(path), path)


def unpack(content: bytes, source: object) -> list[Document]:
    """YAML or JSON; or the .zip or .tar.gz that KFP 1 wraps it in, where it is the first file."""
    try:
        if content.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(io.BytesIO(content)) as zipped, zipped.open(zipped.namelist()[0]) as file:
                content = read_limited(file, source)
        elif content.startswith(b"\x1f\x8b"):
            with tarfile.open(fileobj=io.BytesIO(content)) as tarred:
                member = tarred.next()
                content = read_limited((member and tarred.extractfile(member)) or io.BytesIO(), source)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, KeyError, RuntimeError) as error:
        raise BadInputError(f"{source} is a damaged archive ({error}). Compile it again.") from None
    return parse_documents(content, source)

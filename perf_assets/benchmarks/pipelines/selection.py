"""Which pipelines to run, and how many copies of each."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from perf_assets.benchmarks.pipelines.documents import content_hash, parse_documents, read_file
from perf_assets.benchmarks.pipelines.workloads import CHOICES, DEFAULT_IMAGE, Workload
from perf_assets.errors import BadInputError

MOST_COPIES = 100_000
NOT_YAML = (".py", ".zip", ".gz", ".tgz")


@dataclass(frozen=True)
class Pipeline:
    name: str
    source: Workload | Path
    copies: int = 1
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_script(self) -> bool:
        return isinstance(self.source, Path) and self.source.suffix.lower() == ".py"


@dataclass(frozen=True)
class Selection:
    pipelines: list[Pipeline]
    inputs: dict[str, str]
    """The content hash of each file, by path."""

    @property
    def parameters(self) -> dict[str, Any]:
        """What shapes the numbers. Paths do not, and a file's content is what a revision changes."""
        return {
            each.name: {"copies": each.copies}
            | ({"image": each.source.image} if isinstance(each.source, Workload) else {"parameters": each.parameters})
            for each in self.pipelines
        }


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    path: str = Field(min_length=1)
    name: str | None = None
    copies: int | None = Field(default=None, ge=0, le=MOST_COPIES)
    parameters: dict[str, Any] | None = None


class _ListLoader(yaml.SafeLoader):
    """Keeps a list's values as they were typed, like --param. YAML would make 1.1 of 1.10, and 750 of 12:30."""

    def construct_document(self, node: yaml.Node) -> Any:
        for entries in self._under(node, "pipeline_scripts"):
            listed = entries.value if isinstance(entries, yaml.SequenceNode) else []
            for entry in listed:  # First, since merging with << repeats keys too.
                self._refuse_second_path(entry)
            for entry in listed:
                for parameters in self._under(entry, "parameters"):
                    self._keep_as_text(part for pair in self._pairs(parameters) for part in pair)
                self._keep_as_text((*self._under(entry, "name"), *self._under(entry, "path")))
        return super().construct_document(node)

    def _pairs(self, node: yaml.Node) -> list[tuple[yaml.Node, yaml.Node]]:
        if not isinstance(node, yaml.MappingNode):
            return []
        self.flatten_mapping(node)
        return list(node.value)

    def _under(self, node: yaml.Node, wanted: str) -> list[yaml.Node]:
        return [value for key, value in self._pairs(node) if str(key.value).strip().lower() == wanted]

    def _keep_as_text(self, nodes: Iterable[yaml.Node]) -> None:
        for node in nodes:
            if isinstance(node, yaml.ScalarNode):
                node.tag = self.DEFAULT_SCALAR_TAG

    def _refuse_second_path(self, entry: yaml.Node) -> None:
        """A forgotten dash joins two pipelines, and YAML would keep only the second."""
        paths = [key for key, _ in entry.value if key.value == "path"] if isinstance(entry, yaml.MappingNode) else []
        if len(paths) > 1:
            problem = "a second `path` in one pipeline. Begin each pipeline with a dash"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=paths[1].start_mark)


def select_pipelines(
    requested: Sequence[str],
    *,
    copies: int | None = None,
    workload_copies: int = 1,
    root: Path | None = None,
    parameters: Mapping[str, Any] | None = None,
    image: str = DEFAULT_IMAGE,
) -> Selection:
    """Each of `requested` is a workload, a pipeline's file, or a YAML file with a list of `pipeline_scripts`."""
    pipelines, files = [], []
    for text in requested:
        if workload := Workload.named(text, image):
            pipelines.append(Pipeline(workload.name, workload, copies or workload_copies))
            continue
        path = Path(text).expanduser().absolute()
        if not path.is_file():
            raise BadInputError(f"{text} is neither a file nor a built-in workload ({CHOICES}).")
        files.append(path)
        alone = Pipeline(path.stem, path, copies or 1, parameters or {})
        documents = [] if path.suffix.lower() in NOT_YAML else parse_documents(read_file(path), path, _ListLoader)
        if lists := [each["pipeline_scripts"] for each in map(_lower_keys, documents) if "pipeline_scripts" in each]:
            pipelines += (each for entries in lists for each in _listed(entries, path, root, alone))
        else:
            pipelines.append(alone)
    files += (each.source for each in pipelines if isinstance(each.source, Path))
    if not pipelines:
        raise BadInputError("There is nothing to run: every pipeline has 0 copies.")
    if parameters and not files:
        raise BadInputError("The built-in workloads take no parameters.")
    name, uses = Counter(normalize("NFC", each.name) for each in pipelines).most_common(1)[0]
    if uses > 1:
        raise BadInputError(
            f"{uses} pipelines are named {name!r}. Give each its own `name`, or list one with `copies`."
        )
    pipelines = [replace(each, name=normalize("NFC", each.name)) for each in pipelines]
    return Selection(pipelines, {str(path): content_hash(read_file(path)) for path in files})


def _listed(entries: Any, listing: Path, root: Path | None, defaults: Pipeline) -> Iterator[Pipeline]:
    if not isinstance(entries, list) or not entries or not all(isinstance(each, dict) for each in entries):
        raise BadInputError(f"{listing}: `pipeline_scripts` must be a list, with a `- path: FILE` for each pipeline.")
    for number, fields in enumerate(entries, start=1):
        try:
            entry = _Entry.model_validate(_lower_keys(fields))
        except ValidationError as error:
            problems = "; ".join(f"`{each['loc'][0]}`: {each['msg'].lower()}" for each in error.errors())
            keys = ", ".join(_Entry.model_fields)
            raise BadInputError(f"{listing}, pipeline {number}: {problems}. The keys are {keys}.") from None
        path = (root or listing.parent).absolute() / Path(entry.path).expanduser()
        if entry.copies == 0:
            continue
        if not path.is_file():
            raise BadInputError(
                f"{listing}, pipeline {number}: there is no file {path}. "
                "Paths are relative to the list's own folder, or to --root (root in the Launchpad) where that is given."
            )
        parameters = {**(entry.parameters or {}), **defaults.parameters}
        yield Pipeline(entry.name or path.stem, path, entry.copies or defaults.copies, parameters)


def _lower_keys(mapping: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in mapping.items()}

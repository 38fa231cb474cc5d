"""Which pipelines to run, and how many copies of each."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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
class Plan:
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
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)

    path: str = Field(min_length=1)
    name: str | None = None
    copies: int | None = Field(default=None, ge=0, le=MOST_COPIES)
    parameters: dict[str, Any] | None = None


def make_plan(
    requested: Sequence[str],
    *,
    copies: int | None = None,
    workload_copies: int = 1,
    root: Path | None = None,
    parameters: Mapping[str, Any] | None = None,
    image: str = DEFAULT_IMAGE,
) -> Plan:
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
        documents = [] if path.suffix.lower() in NOT_YAML else parse_documents(read_file(path), path)
        if lists := [each["pipeline_scripts"] for each in map(_lower_keys, documents) if "pipeline_scripts" in each]:
            pipelines += (each for entries in lists for each in _listed(entries, path, root, alone))
        else:
            pipelines.append(alone)
    files += (each.source for each in pipelines if isinstance(each.source, Path))
    if not pipelines:
        raise BadInputError("There is nothing to run: every pipeline has 0 copies.")
    if parameters and not files:
        raise BadInputError("The built-in workloads take no parameters.")
    name, uses = Counter(each.name for each in pipelines).most_common(1)[0]
    if uses > 1:
        raise BadInputError(
            f"{uses} pipelines are named {name!r}. Give each its own `name`, or list one with `copies`."
        )
    return Plan(pipelines, {str(path): content_hash(read_file(path)) for path in files})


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
                "Paths are relative to the list's own folder, or to --root where that is given."
            )
        parameters = {**(entry.parameters or {}), **defaults.parameters}
        yield Pipeline(entry.name or path.stem, path, entry.copies or defaults.copies, parameters)


def _lower_keys(mapping: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in mapping.items()}

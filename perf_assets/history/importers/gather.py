"""Finds and reads result files. A bad file is set aside with its cause, and the rest go on."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from perf_assets import inbox
from perf_assets.benchmarks.pipelines import captures
from perf_assets.benchmarks.pipelines.documents import content_hash
from perf_assets.benchmarks.pipelines.model import pipeline_rows
from perf_assets.errors import BadInputError
from perf_assets.history.importers import files, labels
from perf_assets.history.importers.columns import checked_roles
from perf_assets.history.importers.result import NoResultsError, Result


@dataclass(frozen=True)
class Request:
    """What to import, with the options of `perf-assets import`."""

    paths: Sequence[Path]
    suite: str | None = None
    revision: str | None = None
    branch: str | None = None
    environment: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    repeats: bool = False
    replace: bool = False
    ci_branch: str | None = None
    """For new runs of which nothing else names the branch."""
    unattended: bool = False
    """For the sensor: leaves out forgotten runs, files that were imported before, and those still being copied."""


@dataclass
class Gathered:
    by_file: list[list[Result]] = field(default_factory=list)
    captures: list[Result] = field(default_factory=list)
    """Pipeline runs, which have ids of their own."""
    inputs: dict[str, dict[str, str]] = field(default_factory=dict)
    """For a run that came from several files, the hash of each, by run id."""
    problems: list[str] = field(default_factory=list)
    passed_over: int = 0

    @property
    def results(self) -> list[Result]:
        return [result for results in (*self.by_file, self.captures) for result in results]


class _File(NamedTuple):
    path: Path
    root: Path
    """The folder that it was found in."""
    was_named: bool


def gather(request: Request, data_folder: Path, known: Collection[tuple[str, str]] = ()) -> Gathered:
    """Reads the files, except those whose name and hash are `known`."""
    gathered, roles = Gathered(), checked_roles(request.columns)
    documents: list[captures.Document] = []
    for file in _files(request, gathered):
        # Relative inside the data folder, which may move.
        source = str(file.path).removeprefix(f"{data_folder}/").encode(errors="backslashreplace").decode()
        try:
            content = files.read_bytes(file.path)
            # A pipeline run is read each time, since its tasks may come in a later file.
            if (source, digest := content_hash(content)) in known and not captures.may_hold_runs(content):
                continue
            results, document = files.parse(file.path, content, roles, request.repeats)
            for result in results:
                result.run.source, result.run.source_hash = source, digest
            if results:
                gathered.by_file.append(_labelled(results, file, request))
            elif captures.holds_runs(document):
                captures.check_document(capture := captures.Document(source, digest, document))
                documents.append(capture)
            else:
                raise NoResultsError(files.UNKNOWN_FORMAT)
        except (BadInputError, OSError, OverflowError) as error:
            if isinstance(error, NoResultsError) and not file.was_named:
                gathered.passed_over += 1
                continue
            cause = f"{error.strerror}." if isinstance(error, OSError) else str(error).removeprefix(f"{source}: ")
            gathered.problems.append(f"{source}: {cause}")
    if request.suite:
        _rename_suites(gathered.results, request.suite)
    _add_captures(gathered, documents, request)
    for run in (result.run for result in gathered.results):
        run.branch, run.environment_name = request.branch or run.branch, request.environment or run.environment_name
        # A fork's `main` is checked out under that name, and only the CI service knows better.
        if not request.branch and request.ci_branch == f"fork:{run.branch}":
            run.branch = request.ci_branch
    for results in gathered.by_file:
        labels.assign_ids(results)
    return gathered


def _files(request: Request, gathered: Gathered) -> Iterator[_File]:
    for given in request.paths:
        if not os.path.isdir(given):  # noqa: PTH112 - never raises
            yield _File(given, given.parent, was_named=True)
            continue
        # Oldest first: where nothing else orders runs, their arrival does.
        for found in sorted(inbox.scan(given), key=lambda found: found.modified_ns):
            if found.readable and not files.may_hold_results(Path(found.path)):
                gathered.passed_over += 1
            elif found.settled or not request.unattended:
                yield _File(Path(found.path), given, was_named=False)


def _labelled(results: list[Result], file: _File, request: Request) -> list[Result]:
    for result in results:
        if (run := result.run).skipped and not result.names:
            run.error = " ".join(next(iter(run.skipped.items())))
    if not any(result.names or result.run.error for result in results):
        raise BadInputError("it holds no values.")
    for label, field_name in (("revision", "revision"), ("branch", "branch"), ("environment", "environment_name")):
        if getattr(request, label) and len({getattr(result.run, field_name) for result in results}) > 1:
            raise BadInputError(
                f"its rows differ in their {label}. Import it without --{label} (`{label}` in the Launchpad)."
            )
    labels.label(results, file.path, file.root, request.revision)
    for result in results:
        labels.validate(result)
    return results


def _rename_suites(results: list[Result], suite: str) -> None:
    """Where that would merge two metrics of one revision, as in Ray's tree, the name goes in front instead."""
    owners: dict[tuple[str, str], set[str]] = {}
    if len({result.run.suite for result in results}) > 1:
        for result in results:
            for name in result.names:
                owners.setdefault((result.run.revision, name), set()).add(result.run.suite)
    would_merge = any(len(suites) > 1 for suites in owners.values())
    for result in results:
        result.run.suite = f"{suite}/{result.run.suite}" if would_merge else suite


def _add_captures(gathered: Gathered, documents: list[captures.Document], request: Request) -> None:
    try:
        found = captures.read_captures(documents, request.suite, request.revision)
    except BadInputError as error:
        gathered.problems.append(str(error))
        return
    for capture in found:
        rows = pipeline_rows([(capture.run.run_id, capture.pipeline_run)])
        gathered.captures.append(Result(capture.format, capture.run, rows=rows))
        gathered.inputs[capture.run.run_id] = capture.inputs
